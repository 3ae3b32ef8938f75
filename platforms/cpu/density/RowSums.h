#pragma once

// The built-in measures and their forces, for a tile of rows against columns that fit the first-level cache.

#include "RowProducts.h"

namespace DensityPlugin {
namespace {

using Kind = Measure::Kind;

template <Kind KIND>
DENSITY_INLINE Floats computeTerm(Floats r2, Floats sharpness, const F::MeasureConstants& constants) {
    if constexpr (KIND == Kind::DistanceSum)
        return F::distanceSumTerm(r2);
    else if constexpr (KIND == Kind::InverseSquare)
        return F::inverseSquareTerm(r2);
    else if constexpr (KIND == Kind::Coordination)
        return F::coordinationTerm(r2, constants);
    else
        return F::gaussianTerm(r2, sharpness, constants);
}

template <Kind KIND>
DENSITY_INLINE Floats computeSlope(Floats r2, Floats sharpness, const F::MeasureConstants& constants) {
    if constexpr (KIND == Kind::DistanceProduct)
        return F::distanceProductSlope(r2);
    else if constexpr (KIND == Kind::DistanceSum)
        return F::distanceSumSlope(r2);
    else if constexpr (KIND == Kind::InverseSquare)
        return F::inverseSquareSlope(r2);
    else if constexpr (KIND == Kind::Coordination)
        return F::coordinationSlope(r2, constants);
    else
        return F::gaussianSlope(r2, sharpness, constants);
}

template <Kind KIND>
Floats combineTerms(Floats a, Floats b) {
    return KIND == Kind::Gaussian ? F::gaussianCombine(a, b) : a + b;
}

template <Kind KIND>
Floats loadSharpness(const Columns& columns, int first, const DensityRow& row) {
    return KIND == Kind::Gaussian ? load<Floats>(columns.sharpness + first) + row.sharpness : 0;
}

template <Kind KIND, Images IMAGES>
DENSITY_INLINE void sumRow(const ImageFinder<IMAGES>& finder, const F::MeasureConstants& constants,
                           const Columns& columns, DensityRow& row) {
    const Vectors position = broadcast(row.x);
    Floats sum = 0;
    Floats nearest = row.nearest;
    for (int first = 0; first < columns.count; first += LANES) {
        const Ints paired = isPaired(columns, first, row.key);
        const Floats r2 = choose(paired, finder.findSquare(position - loadColumns(columns, first)), FAR);
        const Floats term = computeTerm<KIND>(r2, loadSharpness<KIND>(columns, first, row), constants);
        nearest = min(nearest, r2);
        sum = combineTerms<KIND>(sum, choose(paired, term, 0));
    }
    row.nearest = leastLane(nearest);
    if constexpr (KIND == Kind::Gaussian) {
        Floats total = row.sum[0];
        for (int lane = 0; lane < LANES; lane++)
            total = F::gaussianCombine(total, sum.lanes[lane]);
        row.sum[0] = total.lanes[0];
    } else {
        row.sum[0] += sumLanes(sum);
    }
}

template <Kind KIND, Images IMAGES>
DENSITY_INLINE void pullRow(const ImageFinder<IMAGES>& finder, const F::MeasureConstants& constants,
                            const Columns& columns, DensityRow& row) {
    const Vectors position = broadcast(row.x);
    Vectors force = {0, 0, 0};
    Floats nearest = row.nearest;
    Floats nearestToCutoff = row.nearestToCutoff;
    for (int first = 0; first < columns.count; first += LANES) {
        const Ints paired = isPaired(columns, first, row.key);
        const Vectors vector = finder.findVector(loadColumns(columns, first) - position);
        const Floats r2 = choose(paired, vector.dot(vector), FAR);
        const Floats slope = computeSlope<KIND>(r2, loadSharpness<KIND>(columns, first, row), constants);
        const Floats factor = choose(paired, (load<Floats>(columns.weights + first) + row.weight) * slope, 0);
        force = {multiplyAdd(factor, vector.x, force.x), multiplyAdd(factor, vector.y, force.y),
                 multiplyAdd(factor, vector.z, force.z)};
        nearest = min(nearest, r2);
        if constexpr (KIND == Kind::Coordination)
            nearestToCutoff = min(nearestToCutoff, abs(r2 - constants.threshold));
    }
    row.nearest = leastLane(nearest);
    row.nearestToCutoff = leastLane(nearestToCutoff);
    row.sum[0] += sumLanes(force.x);
    row.sum[1] += sumLanes(force.y);
    row.sum[2] += sumLanes(force.z);
}

template <bool IS_FORCE, Kind KIND, Images IMAGES>
DENSITY_FLATTEN void addRows(const ScaledMeasure& measure, const Window& window, const Columns columns,
                             DensityRow* rows, int numRows) {
    const ImageFinder<IMAGES> finder(window);
    withConstants<KIND>(
        measure.numbers, [&](const F::MeasureConstants& constants) __attribute__((always_inline)) {
            for (int k = 0; k < numRows; k++) {
                if constexpr (IS_FORCE)
                    pullRow<KIND>(finder, constants, columns, rows[k]);
                else if constexpr (KIND == Kind::DistanceProduct)
                    multiplyRow(finder, columns, rows[k]);
                else
                    sumRow<KIND>(finder, constants, columns, rows[k]);
            }
        });
}

template <bool IS_FORCE, Images IMAGES>
auto chooseMeasure(Kind kind) {
    switch (kind) {
    case Kind::DistanceProduct:
        return addRows<IS_FORCE, Kind::DistanceProduct, IMAGES>;
    case Kind::DistanceSum:
        return addRows<IS_FORCE, Kind::DistanceSum, IMAGES>;
    case Kind::InverseSquare:
        return addRows<IS_FORCE, Kind::InverseSquare, IMAGES>;
    case Kind::Coordination:
        return addRows<IS_FORCE, Kind::Coordination, IMAGES>;
    default:
        return addRows<IS_FORCE, Kind::Gaussian, IMAGES>;
    }
}

template <bool IS_FORCE>
void addPairs(const ScaledMeasure& measure, const Window& window, const Columns& columns, DensityRow* rows,
              int numRows) {
    const auto add = window.images == Images::Given         ? chooseMeasure<IS_FORCE, Images::Given>(measure.kind)
                     : window.images == Images::Rectangular ? chooseMeasure<IS_FORCE, Images::Rectangular>(measure.kind)
                                                            : chooseMeasure<IS_FORCE, Images::Skewed>(measure.kind);
    add(measure, window, columns, rows, numRows);
}

} // namespace
} // namespace DensityPlugin
