#pragma once

#include "MeasureType.h"
#include "support/Expression.h"

namespace DensityPlugin::Measures {

/** The sum of an OpenMM expression in r. */
struct Custom {
    static constexpr Measure::Kind KIND = Measure::Kind::Custom;
    using Formula = UserExpression;

    static MeasureType describe() {
        using Type = MeasureParameter::Type;
        return {KIND,
                "custom",
                "custom measure",
                "that of the expression, with r in nm",
                {{"expression", Type::Text, "an OpenMM expression in r, such as 'exp(-r/0.3)'"},
                 {"cutoff", Type::Length, "the distance from which nothing counts", {}, true}}};
    }

    static MeasureProperties derive(const Measure& measure) {
        parseCustomMeasure(measure.getExpression());
        MeasureProperties properties;
        if (const auto cutoff = measure.findParameter("cutoff")) {
            requirePositive("cutoff", *cutoff);
            properties.range = *cutoff;
            properties.jumpsAtCutoff = true;
        }
        return properties;
    }
};

} // namespace DensityPlugin::Measures
