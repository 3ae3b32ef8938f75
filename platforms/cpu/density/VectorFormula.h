#pragma once

#include "DensityLoops.h"
#include "MeasureList.h"
#include "simd/VectorMath.h"

namespace DensityPlugin {
namespace {

/** A measure's formula on vectors, with its cutoff and its weights. */
template <class Formula>
struct VectorFormula {
    Floats term(Floats r2, Floats coefficient) const {
        return finish(Formula::term(r2, coefficient, c), r2, coefficient);
    }
    Floats slope(Floats r2, Floats coefficient) const {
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
 * Calls visit(formula, isCommon), from a branch of its own for each of the commonest forms. There the compiler knows
 * the whole numbers, and unrolls the formula's loops.
 */
template <class Formula, int K = 0, class Visit>
DENSITY_INLINE void withVectorFormula(const ScaledMeasure& measure, Visit visit) {
    VectorFormula<Formula> formula = {measure.numbers.as<Floats>(), measure.isWeighted, measure.jumpsAtCutoff};
    if constexpr (K < Formula::NUM_COMMON_FORMS) {
        constexpr Form COMMON = Formula::getCommonForm(K);
        const Form& form = measure.numbers.form;
        if (form.shape != COMMON.shape || form.n != COMMON.n || form.m != COMMON.m || form.variant != COMMON.variant)
            return withVectorFormula<Formula, K + 1>(measure, visit);
        formula.c.form = COMMON;
    }
    visit(formula, std::bool_constant<(K < Formula::NUM_COMMON_FORMS)>());
}

} // namespace
} // namespace DensityPlugin
