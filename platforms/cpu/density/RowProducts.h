#pragma once

// The distance product. A sum of logarithms is the logarithm of a running product, whose exponent is split off after
// every four factors.

#include "DensityLoops.h"
#include "simd/ColumnLoops.h"
#include "simd/VectorMath.h"

namespace DensityPlugin {
namespace {

/** The squared distance that stands in for a pair that is left out. Formulas are finite there. */
constexpr double FAR = FLOAT_SPAN * FLOAT_SPAN;
constexpr int FACTORS = 4;
/** The columns that a row takes in one step. */
constexpr int PRODUCT_STEP = FACTORS * LANES;

/** A product in each lane. The exponents are too large by EXPONENT_BIAS for each call of multiply(). */
struct Products {
    static Products one() { return {Floats(1), Ints{}}; }

    void multiply(Floats factor) {
        mantissas = mantissas * factor;
        exponents += splitExponent(mantissas);
    }

    /** Multiplies all the lanes into a row. */
    void finish(int numCalls, DensityRow& row) const {
        Floats total = row.sum[0] * reduce<float>(mantissas.lanes, [](auto a, auto b) { return a * b; });
        row.sum[1] += sumLanes(exponents) + splitExponent(total)[0] - EXPONENT_BIAS * (numCalls * LANES + 1);
        row.sum[0] = total.lanes[0];
    }

    Floats mantissas;
    Ints exponents;
};

inline Floats multiplyAll(const Floats (&factors)[FACTORS]) {
    return (factors[0] * factors[1]) * (factors[2] * factors[3]);
}

template <Images IMAGES>
void multiplyRow(const ImageFinder<IMAGES>& finder, const Columns& columns, DensityRow& row) {
    const Vectors position = broadcast(row.x);
    Products products = Products::one();
    Floats nearest = row.nearest;
    const auto multiply = [&](int first, bool isMasked) {
        Floats factors[FACTORS], squares[FACTORS];
        for (int k = 0; k < FACTORS; k++) {
            factors[k] = squares[k] = finder.findSquare(position - loadColumns(columns, first + k * LANES));
            if (isMasked) {
                const Ints paired = isPaired(columns, first + k * LANES, row.key);
                factors[k] = choose(paired, factors[k], 1);
                squares[k] = choose(paired, squares[k], FAR);
            }
        }
        nearest = min(nearest, min(min(squares[0], squares[1]), min(squares[2], squares[3])));
        products.multiply(multiplyAll(factors));
    };
    int first = 0;
    if (row.key < columns.lowestKey || row.key > columns.highestKey)
        for (; first + PRODUCT_STEP <= columns.count; first += PRODUCT_STEP)
            multiply(first, false);
    for (; first < columns.count; first += PRODUCT_STEP)
        multiply(first, true);
    row.nearest = leastLane(nearest);
    products.finish(first / PRODUCT_STEP, row);
}

template <Images IMAGES>
DENSITY_FLATTEN void multiplyRows(const Window& window, const Columns columns, DensityRow* rows, int numRows) {
    const ImageFinder<IMAGES> finder(window);
    for (int k = 0; k < numRows; k++)
        multiplyRow(finder, columns, rows[k]);
}

inline void multiplyOneWay(const Window& window, const Columns& columns, DensityRow* rows, int numRows) {
    const auto multiply = window.images == Images::Given         ? multiplyRows<Images::Given>
                          : window.images == Images::Rectangular ? multiplyRows<Images::Rectangular>
                                                                 : multiplyRows<Images::Skewed>;
    multiply(window, columns, rows, numRows);
}

/**
 * One step of columns against all the rows. The columns' products stay in registers, and the rows' in the cache.
 * If IS_PARTIAL, the step runs past the last column.
 */
template <bool IS_PARTIAL, Images IMAGES>
void multiplyStep(const ImageFinder<IMAGES>& finder, const Columns& columns, int first, const DensityRow* rows,
                  int numRows, Products* rowProducts, const ColumnProducts& results) {
    Vectors x[FACTORS];
    Products products[FACTORS];
    for (int k = 0; k < FACTORS; k++) {
        x[k] = loadColumns(columns, first + k * LANES);
        products[k] = Products::one();
    }
    Floats nearest = FAR;
    const auto multiply = [&](int64_t row) {
        const Vectors position = broadcast(rows[row].x);
        Floats squares[FACTORS], factors[FACTORS];
        for (int k = 0; k < FACTORS; k++) {
            factors[k] = squares[k] = finder.findSquare(position - x[k]);
            if constexpr (IS_PARTIAL) {
                const Ints isReal = countFrom(first + k * LANES) < columns.count;
                factors[k] = choose(isReal, factors[k], 1);
                squares[k] = choose(isReal, squares[k], FAR);
            }
            products[k].mantissas = products[k].mantissas * factors[k];
        }
        nearest = min(nearest, min(min(squares[0], squares[1]), min(squares[2], squares[3])));
        rowProducts[row].multiply(multiplyAll(factors));
    };
    const auto split = [&] {
        for (Products& own : products)
            own.multiply(1);
    };
    int64_t row = 0;
    for (; row + FACTORS <= numRows; row += FACTORS) {
#pragma GCC unroll 4
        for (int k = 0; k < FACTORS; k++)
            multiply(row + k);
        split();
    }
    for (; row < numRows; row++)
        multiply(row);
    split();
    const int numSplits = numRows / FACTORS + 1;
    for (int k = 0; k < FACTORS; k++) {
        const int column = first + k * LANES;
        const Floats steps = multiplyAdd(log(products[k].mantissas), LOG_STEPS / LN_2, 0.5);
        store(results.whole + column, products[k].exponents - EXPONENT_BIAS * numSplits);
        store(results.steps + column, __builtin_convertvector(steps.lanes, Ints));
        store(results.nearest + column, nearest);
    }
}

template <Images IMAGES>
DENSITY_FLATTEN void multiplyTile(const Window& window, const Columns columns, DensityRow* rows, int numRows,
                                  const ColumnProducts results) {
    const ImageFinder<IMAGES> finder(window);
    Products rowProducts[MOST_ROWS];
    for (int row = 0; row < numRows; row++)
        rowProducts[row] = Products::one();
    int first = 0;
    for (; first + PRODUCT_STEP <= columns.count; first += PRODUCT_STEP)
        multiplyStep<false>(finder, columns, first, rows, numRows, rowProducts, results);
    for (; first < columns.count; first += PRODUCT_STEP)
        multiplyStep<true>(finder, columns, first, rows, numRows, rowProducts, results);
    for (int row = 0; row < numRows; row++)
        rowProducts[row].finish(first / PRODUCT_STEP, rows[row]);
}

inline void multiplyBothWays(const Window& window, const Columns& columns, DensityRow* rows, int numRows,
                             const ColumnProducts& products) {
    const auto multiply = window.images == Images::Given         ? multiplyTile<Images::Given>
                          : window.images == Images::Rectangular ? multiplyTile<Images::Rectangular>
                                                                 : multiplyTile<Images::Skewed>;
    multiply(window, columns, rows, numRows, products);
}

} // namespace
} // namespace DensityPlugin
