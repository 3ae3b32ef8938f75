#pragma once

#include "MeasureType.h"

namespace DensityPlugin::Measures {

/** The solvent-accessible area of each particle, by Shrake and Rupley's method. ExactAreas.h defines it. */
struct SurfaceArea {
    static constexpr Measure::Kind KIND = Measure::Kind::SurfaceArea;
    static constexpr int MOST_POINTS = 1 << 20;

    static MeasureType describe() {
        using Type = MeasureParameter::Type;
        return {KIND,
                "surfaceArea",
                "solvent-accessible area (nm²)",
                "nm^2",
                {{"probe", Type::Length, "the radius of the solvent", 0.14},
                 {"points", Type::Integer, "the test points on each atom", 960}}};
    }

    static MeasureProperties derive(const Measure& measure) {
        const double probe = *measure.findParameter("probe");
        const double points = *measure.findParameter("points");
        if (!(probe >= 0 && probe <= Limits::largestLength))
            fail("probe must be finite and not negative, got ", probe);
        if (points < 1 || points > MOST_POINTS)
            fail("points must lie between 1 and ", MOST_POINTS, ", got ", points);
        MeasureProperties properties;
        properties.numbers.form.n = static_cast<int>(points);
        properties.widthPerRadius = 1;
        properties.addedWidth = probe;
        properties.range = 2;
        return properties;
    }

    /** An area is no sum over pairs, so it has neither a term nor a slope. c.form.n is the number of points. */
    struct Formula : PairFormula {
        static constexpr Reduction REDUCTION = Reduction::Area;
        static constexpr bool HAS_WIDTHS = true;
    };
};

} // namespace DensityPlugin::Measures
