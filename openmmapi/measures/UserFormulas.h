#pragma once

// The measures that a user writes. They have no term of their own: each becomes a Program, in src/formula/.

#include "MeasureType.h"

namespace DensityPlugin::Measures {

/** Checks the text as far as that is possible without its parameters. */
MeasureProperties deriveUserFormula(const Measure& measure);

inline constexpr MeasureParameter FORMULA_CUTOFF = {
    "cutoff", MeasureParameter::Type::Length, "the distance from which nothing counts", {}, true};

/** The sum of an OpenMM expression in r. */
struct Custom {
    static constexpr Measure::Kind KIND = Measure::Kind::Custom;
    static constexpr auto derive = deriveUserFormula;

    static MeasureType describe() {
        return {KIND,
                "custom",
                "custom measure",
                "that of the expression, with r in nm",
                {{"expression", MeasureParameter::Type::Text, "an OpenMM expression in r, such as 'exp(-r/0.3)'"},
                 FORMULA_CUTOFF}};
    }

    struct Formula : PairFormula {
        static constexpr Reduction REDUCTION = Reduction::Formula;
    };
};

/** Any function of sums over an atom's neighbors. */
struct General : Custom {
    static constexpr Measure::Kind KIND = Measure::Kind::Formula;

    static MeasureType describe() {
        return {KIND,
                "formula",
                "value of the formula",
                "that of the formula, with lengths in nm",
                {{"text", MeasureParameter::Type::Text, "an OpenMM expression with sums, such as 'sum(r)/sum(1)'"},
                 FORMULA_CUTOFF}};
    }
};

} // namespace DensityPlugin::Measures
