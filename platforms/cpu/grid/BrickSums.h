#pragma once

// A short-ranged measure on a brick of grid points. Each source visits only the lines along z that it reaches, and a
// squared distance is the sum of three numbers from its tables for x, y and z.

#include "density/VectorFormula.h"
#include <iterator>
#include <utility>

namespace DensityPlugin {
namespace {

/** The squared distances from a source to the planes of a brick along one axis, and which planes are in range. */
struct Planes {
    Planes(const BrickSource& source, const Brick& brick, int axis) {
        for (int k = 0; k < BRICK; k++) {
            const auto distance = static_cast<float>(k * brick.spacing[axis] - source.x[axis]);
            squares[k] = distance * distance;
        }
    }

    float squares[BRICK];
    /** The term of each square, if the formula is separable. */
    float terms[BRICK];
};

/**
 * A term that is still to be read from a table in memory. Finding a piece and reading it make one long chain of steps,
 * which processors overlap well only if they are in separate loops.
 */
struct PendingTerm {
    TableFormula::Place place;
    Floats factor;
    float* values;
};

DENSITY_INLINE void addTerms(const TableFormula& formula, const PendingTerm* term, const PendingTerm* end) {
    for (; term != end; term++)
        store(term->values, multiplyAdd(formula.read(term->place), term->factor, load<Floats>(term->values)));
}

template <class Formula>
DENSITY_INLINE void addSource(const VectorFormula<Formula>& formula, const BrickSource& source, Brick& brick) {
    constexpr bool DEFERS = std::is_same_v<Formula, TableFormula> && ROW_STRIDE > 1;
    [[maybe_unused]] PendingTerm pending[4 * BRICK], *end = pending;
    Planes planes[3] = {{source, brick, 0}, {source, brick, 1}, {source, brick, 2}};
    const bool isSeparable = Formula::isSeparable(formula.c.form) && (Formula::HAS_WIDTHS || !formula.isWeighted);
    for (int axis = 0; isSeparable && axis < 3; axis++)
        for (int k = 0; k < BRICK; k += LANES)
            store(planes[axis].terms + k, formula.term(load<Floats>(planes[axis].squares + k), source.coefficient));

    const Floats doubt = formula.c.threshold * BRICK_DOUBT;
    for (int z = 0; z < BRICK; z += LANES) {
        const auto squares = load<Floats>(planes[2].squares + z);
        const float room = source.squaredRange - leastLane(squares);
        for (int x = 0; x < BRICK; x++) {
            if (!(planes[0].squares[x] < room))
                continue;
            int ys[BRICK + LANES];
            int numYs = 0;
            for (int y = 0; y < BRICK; y += LANES) {
                const Packer packer(toLaneSet(load<Floats>(planes[1].squares + y) < room - planes[0].squares[x]));
                packer.write(ys + numYs, countFrom(y));
                numYs += packer.size();
            }
            const Floats line =
                isSeparable ? load<Floats>(planes[2].terms + z) * planes[0].terms[x] : squares + planes[0].squares[x];
            for (int k = 0; k < numYs; k++) {
                const int y = ys[k];
                const Floats square = line + planes[1].squares[y];
                Floats term = DEFERS        ? formula.finish(1, square, source.coefficient)
                              : isSeparable ? line * planes[1].terms[y]
                                            : formula.term(square, source.coefficient);
                if (Formula::HAS_CUTOFF && formula.jumpsAtCutoff)
                    term = choose(abs(square - formula.c.threshold) < doubt, NAN, term);
                float* values = &brick.values[(x * BRICK + y) * BRICK + z];
                if constexpr (DEFERS)
                    *end++ = {formula.formula.locate(square), term, values};
                else
                    store(values, reduceTerms(Formula::REDUCTION, load<Floats>(values), term));
            }
            if constexpr (DEFERS)
                if (std::end(pending) - end < BRICK)
                    addTerms(formula.formula, pending, std::exchange(end, pending));
        }
    }
    if constexpr (DEFERS)
        addTerms(formula.formula, pending, end);
}

template <class Formula>
DENSITY_FLATTEN void addSources(Formula plainFormula, const ScaledMeasure& measure, const BrickSource* sources,
                                int numSources, Brick& brick) {
    withVectorFormula<Formula::NUM_COMMON_FORMS>(
        plainFormula,
        measure, [&](const VectorFormula<Formula>& formula, bool /*isCommon*/) __attribute__((always_inline)) {
            for (int k = 0; k < numSources; k++)
                addSource(formula, sources[k], brick);
        });
}

inline void addToBrick(const ScaledMeasure& measure, const BrickSource* sources, int numSources, Brick& brick) {
    static_assert(BRICK % LANES == 0);
    visitTermFormula(measure, [&](auto formula) { addSources(formula, measure, sources, numSources, brick); });
}

} // namespace
} // namespace DensityPlugin
