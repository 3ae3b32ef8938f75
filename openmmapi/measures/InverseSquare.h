#pragma once

#include "MeasureType.h"

namespace DensityPlugin::Measures {

/** The sum of 1 / r^2. */
struct InverseSquare {
    static constexpr Measure::Kind KIND = Measure::Kind::InverseSquare;

    static MeasureType describe() {
        MeasureType type = {KIND, "inverseSquare", "weighted contact number (nm⁻²)", "1/nm^2"};
        type.power = -2;
        return type;
    }

    static MeasureProperties derive(const Measure& /*measure*/) { return {}; }

    struct Formula : PairFormula {
        template <class Scalar>
        static Scalar term(Scalar r2, Scalar /*coefficient*/, const MeasureConstants<Scalar>& /*c*/) {
            return 1 / r2;
        }

        template <class Scalar>
        static Scalar slope(Scalar r2, Scalar /*coefficient*/, const MeasureConstants<Scalar>& /*c*/) {
            const Scalar inverse = 1 / r2;
            return -2 * inverse * inverse;
        }
    };
};

} // namespace DensityPlugin::Measures
