#pragma once

// The built-in measures and their forces, for a tile of rows against columns that fit the first-level cache.

#include "RowProducts.h"
#include "VectorFormula.h"

namespace DensityPlugin {
namespace {

/** What a row gathers in each lane. A value uses sum.x, and a sum of logarithms sum.y for what rounding lost. */
struct RowLanes {
    Vectors sum;
    Floats nearest, nearestToCutoff;
};

/** The bound on a weighted product is too tight for a plain sum, in which light terms vanish beside a heavy one. */
template <class Formula>
constexpr bool IS_LOGARITHM = std::is_same_v<Formula, Measures::DistanceProduct::Formula>;

/** One vector of a row's pairs. Only forces use the vector and the weight. */
struct Pairs {
    Ints isPaired;
    Floats square, coefficient;
    Vectors vector;
    Floats weight;
};

template <bool IS_FORCE, class Formula, Images IMAGES>
DENSITY_INLINE Pairs loadPairs(const ImageFinder<IMAGES>& finder, const VectorFormula<Formula>& formula,
                               const Columns& columns, int first, const DensityRow& row, RowLanes& lanes) {
    Pairs pairs = {isPaired(columns, first, row.key), 0, formula.loadCoefficient(columns, first, row), {0, 0, 0}, 0};
    const Vectors delta = loadColumns(columns, first) - broadcast(row.x);
    if constexpr (IS_FORCE) {
        pairs.vector = finder.findVector(delta);
        pairs.weight = load<Floats>(columns.weights + first) + row.weight;
    }
    pairs.square = choose(pairs.isPaired, IS_FORCE ? pairs.vector.dot(pairs.vector) : finder.findSquare(delta), FAR);
    lanes.nearest = min(lanes.nearest, pairs.square);
    if (Formula::HAS_CUTOFF && (IS_FORCE || formula.jumpsAtCutoff))
        lanes.nearestToCutoff = min(lanes.nearestToCutoff, abs(pairs.square - formula.c.threshold));
    return pairs;
}

template <bool IS_FORCE, class Formula>
DENSITY_INLINE void addToSum(const VectorFormula<Formula>& formula, const Pairs& pairs, Vectors& sum) {
    if constexpr (IS_FORCE) {
        const Floats factor = choose(pairs.isPaired, pairs.weight * formula.slope(pairs.square, pairs.coefficient), 0);
        sum = {multiplyAdd(factor, pairs.vector.x, sum.x), multiplyAdd(factor, pairs.vector.y, sum.y),
               multiplyAdd(factor, pairs.vector.z, sum.z)};
    } else {
        const Floats term = choose(pairs.isPaired, formula.term(pairs.square, pairs.coefficient), 0);
        if constexpr (IS_LOGARITHM<Formula>) {
            const Floats addend = term + sum.y;
            const Floats total = sum.x + addend;
            sum.y = addend - (total - sum.x);
            sum.x = total;
        } else {
            sum.x = reduceTerms(Formula::REDUCTION, sum.x, term);
        }
    }
}

/**
 * The pairs of a row that lie within the cutoff, side by side. They are about a third of its columns, so a costly
 * formula gains more from skipping the rest than the packing costs.
 */
template <bool IS_FORCE>
struct PackedPairs {
    static constexpr int CAPACITY = 1024;

    DENSITY_INLINE void append(const Pairs& pairs, Ints isInside, bool hasCoefficients, int& count) {
        const Packer packer(toLaneSet(isInside));
        packer.write(squares + count, toBits(pairs.square));
        if (hasCoefficients)
            packer.write(coefficients + count, toBits(pairs.coefficient));
        if constexpr (IS_FORCE) {
            packer.write(vectors[0] + count, toBits(pairs.vector.x));
            packer.write(vectors[1] + count, toBits(pairs.vector.y));
            packer.write(vectors[2] + count, toBits(pairs.vector.z));
            packer.write(weights + count, toBits(pairs.weight));
        }
        count += packer.size();
    }

    /** It stands apart so that a formula with many shapes is compiled once, and not for each kind of image. */
    template <class Formula>
    __attribute__((noinline)) DENSITY_FLATTEN Vectors addUp(const VectorFormula<Formula>& anyForm, int count,
                                                            Vectors sum) const {
        withKnownForm<Formula::NUM_COMMON_FORMS>(
            anyForm, [&](const VectorFormula<Formula>& formula, bool /*isCommon*/) __attribute__((always_inline)) {
                for (int first = 0; first < count; first += LANES) {
                    const Ints isReal = countFrom(first) < count;
                    const auto read = [&](const float* array) {
                        return choose(isReal, load<Floats>(array + first), 1);
                    };
                    Pairs pairs = {isReal, read(squares), formula.isWeighted ? read(coefficients) : 0, {0, 0, 0}, 0};
                    if constexpr (IS_FORCE) {
                        pairs.vector = {read(vectors[0]), read(vectors[1]), read(vectors[2])};
                        pairs.weight = read(weights);
                    }
                    addToSum<IS_FORCE>(formula, pairs, sum);
                }
            });
        return sum;
    }

    alignas(64) float squares[CAPACITY + LANES],
        coefficients[CAPACITY + LANES], weights[CAPACITY + LANES], vectors[3][CAPACITY + LANES];
};

template <bool IS_FORCE, bool IS_PACKED, class Formula, Images IMAGES>
DENSITY_INLINE void addRow(const ImageFinder<IMAGES>& finder, const VectorFormula<Formula>& formula,
                           const Columns& columns, DensityRow& result) {
    const DensityRow row = result;
    RowLanes lanes = {{0, 0, 0}, row.nearest, row.nearestToCutoff};
    if constexpr (IS_PACKED) {
        PackedPairs<IS_FORCE> packed;
        for (int first = 0; first < columns.count;) {
            int count = 0;
            for (const int end = first + packed.CAPACITY; first < end && first < columns.count; first += LANES) {
                const Pairs pairs = loadPairs<IS_FORCE>(finder, formula, columns, first, row, lanes);
                packed.append(pairs, pairs.isPaired & (pairs.square < formula.c.threshold), formula.isWeighted, count);
            }
            lanes.sum = packed.addUp(formula, count, lanes.sum);
        }
    } else {
        for (int first = 0; first < columns.count; first += LANES)
            addToSum<IS_FORCE>(formula, loadPairs<IS_FORCE>(finder, formula, columns, first, row, lanes), lanes.sum);
    }

    result.nearest = leastLane(lanes.nearest);
    if (Formula::HAS_CUTOFF && (IS_FORCE || formula.jumpsAtCutoff))
        result.nearestToCutoff = leastLane(lanes.nearestToCutoff);
    if constexpr (IS_FORCE) {
        result.sum[0] += sumLanes(lanes.sum.x);
        result.sum[1] += sumLanes(lanes.sum.y);
        result.sum[2] += sumLanes(lanes.sum.z);
    } else if constexpr (Formula::REDUCTION == Reduction::Union) {
        const auto uniteAny = [](auto a, auto b) { return a + b * (1 - a); };
        result.sum[0] = uniteAny(row.sum[0], reduce<float>(lanes.sum.x.lanes, uniteAny));
    } else if constexpr (IS_LOGARITHM<Formula>) {
        for (int lane = 0; lane < LANES; lane++)
            result.sum[0] += lanes.sum.x.lanes[lane];
        result.sum[0] += sumLanes(lanes.sum.y);
    } else {
        result.sum[0] += sumLanes(lanes.sum.x);
    }
}

template <bool IS_FORCE, class Formula, Images IMAGES>
DENSITY_FLATTEN void addRows(Formula plainFormula, const ScaledMeasure& measure, const Window& window,
                             const Columns columns, DensityRow* rows, int numRows) {
    const ImageFinder<IMAGES> finder(window);
    // With a cutoff, all but the commonest form have their pairs packed.
    constexpr int NUM_UNPACKED =
        Formula::HAS_CUTOFF ? std::min(Formula::NUM_COMMON_FORMS, 1) : Formula::NUM_COMMON_FORMS;
    withVectorFormula<NUM_UNPACKED>(
        plainFormula,
        measure, [&](const VectorFormula<Formula>& formula, auto isCommon) __attribute__((always_inline)) {
            constexpr bool IS_PACKED = Formula::HAS_CUTOFF && !decltype(isCommon)::value;
            for (int k = 0; k < numRows; k++)
                addRow<IS_FORCE, IS_PACKED>(finder, formula, columns, rows[k]);
        });
}

template <bool IS_FORCE>
void addPairs(const ScaledMeasure& measure, const Window& window, const Columns& columns, DensityRow* rows,
              int numRows) {
    const auto addWith = [&](auto formula) {
        using Formula = decltype(formula);
        const auto add = window.images == Images::Given         ? addRows<IS_FORCE, Formula, Images::Given>
                         : window.images == Images::Rectangular ? addRows<IS_FORCE, Formula, Images::Rectangular>
                                                                : addRows<IS_FORCE, Formula, Images::Skewed>;
        add(formula, measure, window, columns, rows, numRows);
    };
    if constexpr (IS_FORCE)
        visitFormula(measure.kind, addWith);
    else
        visitTermFormula(measure, addWith);
}

} // namespace
} // namespace DensityPlugin
