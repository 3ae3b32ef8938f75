#pragma once

#include "DensityLoops.h"
#include "MeasureList.h"
#include "simd/VectorMath.h"

namespace DensityPlugin {
namespace {

/** A measure's formula on vectors, with its cutoff and its weights. */
template <class Formula>
struct VectorFormula {
    DENSITY_INLINE Floats term(Floats r2, Floats coefficient) const {
        return finish(Formula::term(r2, coefficient, c), r2, coefficient);
    }
    DENSITY_INLINE Floats slope(Floats r2, Floats coefficient) const {
        return finish(Formula::slope(r2, coefficient, c), r2, coefficient);
    }

    Floats finish(Floats result, Floats r2, Floats coefficient) const {
        if (!Formula::HAS_WIDTHS && isWeighted)
            result = result * coefficient;
        return Formula::HAS_CUTOFF ? choose(r2 < c.threshold, result, 0) : result;
    }

    Floats loadCoefficient(const Columns& columns, int first, const DensityRow& row) const {
        return Formula::HAS_WIDTHS || isWeighted ? load<Floats>(columns.sharpness + first) + row.coefficient : 0;
    }

    MeasureConstants<Floats> c;
    bool isWeighted, jumpsAtCutoff;
};

/**
 * Calls visit(formula, isCommon) from a branch of its own for each of the first END common forms. There the compiler
 * knows the whole numbers, so it unrolls the formula's loops and drops its branches.
 */
template <int END, int K = 0, class Formula, class Visit>
DENSITY_INLINE void withKnownForm(VectorFormula<Formula> formula, Visit visit) {
    if constexpr (K < END) {
        constexpr Form COMMON = Formula::getCommonForm(K);
        const Form& form = formula.c.form;
        if (form.shape != COMMON.shape || form.n != COMMON.n || form.m != COMMON.m || form.variant != COMMON.variant)
            return withKnownForm<END, K + 1>(formula, visit);
        formula.c.form = COMMON;
    }
    visit(formula, std::bool_constant<(K < END)>());
}

template <class Formula, int END = Formula::NUM_COMMON_FORMS, class Visit>
DENSITY_INLINE void withVectorFormula(const ScaledMeasure& measure, Visit visit) {
    withKnownForm<END>(VectorFormula<Formula>{measure.numbers.as<Floats>(), measure.isWeighted, measure.jumpsAtCutoff},
                       visit);
}

} // namespace
} // namespace DensityPlugin
