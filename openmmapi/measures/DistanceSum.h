#pragma once

#include "MeasureType.h"

namespace DensityPlugin::Measures {

/** The sum of r. */
struct DistanceSum {
    static constexpr Measure::Kind KIND = Measure::Kind::DistanceSum;

    static MeasureType describe() {
        MeasureType type = {KIND, "distanceSum", "distance sum (nm)", "nm"};
        type.power = 1;
        return type;
    }

    static MeasureProperties derive(const Measure& /*measure*/) { return {}; }

    struct Formula : PairFormula {
        template <class Scalar>
        static Scalar term(Scalar r2, Scalar /*coefficient*/, const MeasureConstants<Scalar>& /*c*/) {
            return sqrt(r2);
        }

        template <class Scalar>
        static Scalar slope(Scalar r2, Scalar /*coefficient*/, const MeasureConstants<Scalar>& /*c*/) {
            return choose(r2 > 0, 1 / sqrt(r2), 0);
        }
    };
};

} // namespace DensityPlugin::Measures
