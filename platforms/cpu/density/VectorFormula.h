#pragma once

#include "DensityLoops.h"
#include "MeasureList.h"
#include "simd/VectorMath.h"

namespace DensityPlugin {
namespace {

constexpr TableShape TABLE_SHAPE = {TABLE_ROWS, TABLE_COLUMNS - 1, ROW_STRIDE, COLUMN_STRIDE};

/** The Formula that reads a TermTable. It has no slope, which near its zeros a table would not give accurately. */
struct TableFormula : PairFormula {
    static constexpr bool HAS_CUTOFF = true;

    explicit TableFormula(const ScaledMeasure& measure)
        : table(*measure.table), piecesPerLength(measure.piecesPerLength),
          start(-measure.numbers.d0 * measure.piecesPerLength - 0.5) {}

    /** Where a piece starts in the table, and its variable. */
    struct Place {
        Ints starts;
        Floats x;
    };

    DENSITY_INLINE Place locate(Floats r2) const {
        constexpr double END_OF_LAST = TABLE_ROWS * (1 - 0x1p-24) - 0.5;
        const Floats pieces = min(max(multiplyAdd(sqrt(r2), piecesPerLength, start), -0.5), END_OF_LAST);
        // The sum has no bits left for a fraction, so its last ones are the number of the piece.
        const Floats large = 0x1.8p23;
        const Floats piece = pieces + large;
        return {(toBits(piece) & (TABLE_ROWS - 1)) * ROW_STRIDE, pieces - (piece - large)};
    }

    DENSITY_INLINE Floats read(const Place& place) const {
        Floats coefficients[TABLE_COLUMNS];
        lookUp(table.coefficients, place.starts, coefficients);
        Floats sum = coefficients[TABLE_SHAPE.degree];
        for (int power = TABLE_SHAPE.degree - 1; power >= 0; power--)
            sum = multiplyAdd(sum, place.x, coefficients[power]);
        return sum;
    }

    DENSITY_INLINE Floats term(Floats r2, Floats /*coefficient*/, const MeasureConstants<Floats>& /*c*/) const {
        return read(locate(r2));
    }

    const TermTable& table;
    Floats piecesPerLength, start;
};

/** A measure's formula on vectors, with its cutoff and its weights. */
template <class Formula>
struct VectorFormula {
    DENSITY_INLINE Floats term(Floats r2, Floats coefficient) const {
        return finish(formula.term(r2, coefficient, c), r2, coefficient);
    }
    DENSITY_INLINE Floats slope(Floats r2, Floats coefficient) const {
        return finish(formula.slope(r2, coefficient, c), r2, coefficient);
    }

    Floats finish(Floats result, Floats r2, Floats coefficient) const {
        if (!Formula::HAS_WIDTHS && isWeighted)
            result = result * coefficient;
        return Formula::HAS_CUTOFF ? choose(r2 < c.threshold, result, 0) : result;
    }

    Floats loadCoefficient(const Columns& columns, int first, const DensityRow& row) const {
        return Formula::HAS_WIDTHS || isWeighted ? load<Floats>(columns.coefficients + first) + row.coefficient : 0;
    }

    Formula formula;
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

template <int END, class Formula, class Visit>
DENSITY_INLINE void withVectorFormula(Formula formula, const ScaledMeasure& measure, Visit visit) {
    withKnownForm<END>(
        VectorFormula<Formula>{formula, measure.numbers.as<Floats>(), measure.isWeighted, measure.jumpsAtCutoff},
        visit);
}

/** Calls visit(formula) with what gives a measure's terms most quickly. */
template <class Visit>
void visitTermFormula(const ScaledMeasure& measure, Visit visit) {
    if (measure.table != nullptr)
        visit(TableFormula(measure));
    else
        visitFormula(measure.kind, visit);
}

} // namespace
} // namespace DensityPlugin
