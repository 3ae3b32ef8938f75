#pragma once

#include "SwitchingFunction.h"

namespace DensityPlugin::Measures {

/** A smooth count of neighbors: the rational switching function, stretched to reach zero at a cutoff. */
struct Coordination {
    static constexpr Measure::Kind KIND = Measure::Kind::Coordination;
    using Formula = SwitchingFormula;

    static MeasureType describe() {
        using Type = MeasureParameter::Type;
        return {KIND,
                "coordination",
                "coordination number",
                "dimensionless",
                {{"r0", Type::Length, "the scale of the switching function"},
                 {"n", Type::Integer, "the numerator's power", 6},
                 {"m", Type::Integer, "the denominator's power", 12},
                 {"d0", Type::Length, "where the switching starts", 0},
                 {"cutoff", Type::Length, "the distance from which nothing counts", {}, true}}};
    }

    static MeasureProperties derive(const Measure& measure) {
        const auto get = [&](const char* name) { return *measure.findParameter(name); };
        SwitchingFunction function = {SwitchingFunction::RATIONAL, get("r0"), get("d0"), static_cast<int>(get("n")),
                                      static_cast<int>(get("m"))};
        const int n = function.n;
        const int m = function.m;
        requirePositive("r0", function.r0);
        if (n < 1 || m <= n || m > SwitchingFunction::LARGEST_POWER)
            fail("n and m must satisfy 0 < n < m <= ", SwitchingFunction::LARGEST_POWER, ", got n = ", n,
                 " and m = ", m);
        if (!(function.d0 >= 0 && function.d0 <= Limits::largestLength))
            fail("d0 must be finite and not negative, got ", function.d0);
        function.cutoff = function.d0 + function.r0 * std::pow(10.0, 5.0 / (m - n));
        if (const auto cutoff = measure.findParameter("cutoff")) {
            requirePositive("cutoff", *cutoff);
            if (*cutoff <= function.d0)
                fail("cutoff must be greater than d0 = ", function.d0, ", got ", *cutoff);
            function.cutoff = *cutoff;
        }
        return function.derive("cutoff", "d0");
    }
};

} // namespace DensityPlugin::Measures
