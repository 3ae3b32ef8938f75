#pragma once

#include "MeasureType.h"

namespace DensityPlugin::Measures {

/** ln of the product of r / lengthUnit. */
struct DistanceProduct {
    static constexpr Measure::Kind KIND = Measure::Kind::DistanceProduct;

    static MeasureType describe() {
        MeasureType type = {KIND, "distanceProduct", "ln distance product", "dimensionless"};
        type.parameters = {{"lengthUnit", MeasureParameter::Type::Length, "what each distance is divided by", 1}};
        type.power = 0;
        return type;
    }

    static MeasureProperties derive(const Measure& measure) {
        const double lengthUnit = *measure.findParameter("lengthUnit");
        requirePositive("lengthUnit", lengthUnit);
        MeasureProperties properties;
        properties.numbers.inverseR0 = 1 / lengthUnit;
        return properties;
    }

    struct Formula : PairFormula {
        template <class Scalar>
        static Scalar term(Scalar r2, Scalar /*coefficient*/, const MeasureConstants<Scalar>& c) {
            return log(sqrt(r2) * c.inverseR0);
        }

        template <class Scalar>
        static Scalar slope(Scalar r2, Scalar /*coefficient*/, const MeasureConstants<Scalar>& /*c*/) {
            return 1 / r2;
        }
    };
};

} // namespace DensityPlugin::Measures
