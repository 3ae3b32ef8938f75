#pragma once

// Points brought into a tile's float coordinates, and their separations from a row.

#include "Loops.h"
#include "Vectors.h"

namespace DensityPlugin {
namespace {

struct Vectors {
    Floats dot(const Vectors& b) const { return multiplyAdd(z, b.z, multiplyAdd(y, b.y, x * b.x)); }
    Vectors operator-(const Vectors& b) const { return {x - b.x, y - b.y, z - b.z}; }

    Floats x, y, z;
};

inline Vectors broadcast(const float* x) {
    return {x[0], x[1], x[2]};
}

inline Vectors loadColumns(const Columns& columns, int64_t first) {
    return {load<Floats>(columns.x[0] + first), load<Floats>(columns.x[1] + first), load<Floats>(columns.x[2] + first)};
}

/** Whether each column is neither padding nor of the row's key. */
inline Ints isPaired(const Columns& columns, int64_t first, int key) {
    return (load<Ints>(columns.keys + first) ^ key) > 0;
}

inline void padKeys(const Columns& columns) {
    static_assert(4 * LANES <= PADDING);
    int* padding = columns.keys + columns.count;
    for (int k = 0; k < 4 * LANES; k += LANES)
        store(padding + k, Ints{} + NO_KEY);
}

/** Whether points, given from the centre of a Reach, lie within it. */
class ReachTest {
public:
    explicit ReachTest(const Reach& reach)
        : halfWidths(broadcast(reach.halfWidths)), limit(reach.distance * reach.distance) {}

    Ints holds(const Vectors& v) const { return findSquaredGap(v) < limit; }
    /** The same, if each point adds something to the squared distance of the Reach. */
    Ints holds(const Vectors& v, Floats extra) const { return findSquaredGap(v) < limit + extra; }

private:
    Floats findSquaredGap(const Vectors& v) const {
        const Vectors gap = {max(abs(v.x) - halfWidths.x, 0), max(abs(v.y) - halfWidths.y, 0),
                             max(abs(v.z) - halfWidths.z, 0)};
        return gap.dot(gap);
    }

    Vectors halfWidths;
    Floats limit;
};

/**
 * Subtracts the centre, and if the loops are to find images also the nearest lattice vector, while still in double.
 * Columns close to the tile are then small numbers, whatever the size of the system and of the box.
 */
template <Images IMAGES>
Vectors localize(const PointArrays& arrays, int64_t first, const double* centre, const Window& window) {
    WideDoubles delta[3];
    for (int k = 0; k < 3; k++)
        delta[k] = load<WideDoubles>(arrays.x[k] + first) - centre[k];
    Floats local[3];
    for (int k = 0; k < 3; k++) {
        WideDoubles along = delta[k];
        double unit = window.scale;
        if constexpr (IMAGES != Images::Given) {
            const double* reciprocal = window.lattice->reciprocal[k];
            if constexpr (IMAGES == Images::Skewed)
                along = delta[0] * reciprocal[0] + delta[1] * reciprocal[1] + delta[2] * reciprocal[2];
            else
                along *= reciprocal[k];
            if (k < window.lattice->numPeriodic)
                along -= (along + 0x1.8p52) - 0x1.8p52;
            unit *= window.lattice->lengths[k];
        }
        local[k] = __builtin_convertvector(along * unit, RawFloats);
    }
    return {local[0], local[1], local[2]};
}

template <Images IMAGES, bool IS_FILTERED>
DENSITY_FLATTEN void appendRun(const PointArrays arrays, const Run run, const Window window, Columns& result) {
    const Columns columns = result;
    double centre[3];
    for (int k = 0; k < 3; k++)
        centre[k] = window.centre[k] - run.offset[k];
    int count = columns.count;
    const auto copy = [&](int64_t first, auto write) __attribute__((always_inline)) {
        const Vectors local = localize<IMAGES>(arrays, first, centre, window);
        write(columns.x[0] + count, toBits(local.x));
        write(columns.x[1] + count, toBits(local.y));
        write(columns.x[2] + count, toBits(local.z));
        write(columns.keys + count, load<Ints>(arrays.keys + first));
        if (columns.labels != nullptr)
            write(columns.labels + count, countFrom(static_cast<int>(first)));
        if (arrays.coefficients != nullptr)
            write(columns.coefficients + count, load<Ints>(arrays.coefficients + first));
        if (arrays.weights != nullptr)
            write(columns.weights + count, load<Ints>(arrays.weights + first));
    };
    if constexpr (IS_FILTERED) {
        const ReachTest test(window.reach);
        selectLanes(
            run.begin, run.end,
            [&](int64_t first) { return test.holds(localize<IMAGES>(arrays, first, centre, window)); },
            [&](int64_t first, const Packer& packer) {
                copy(first, [&](auto* address, Ints bits) { packer.write(address, bits); });
                count += packer.size();
            });
        result.count = count;
    } else {
        for (int first = run.begin; first < run.end; first += LANES, count += LANES)
            copy(first, [](auto* address, Ints bits) { store(address, bits); });
        result.count += run.end - run.begin;
    }
    padKeys(result);
}

inline void addColumns(const PointArrays& arrays, const Run& run, const Window& window, Columns& columns) {
    if (window.images == Images::Skewed)
        appendRun<Images::Skewed, false>(arrays, run, window, columns);
    else if (window.images == Images::Rectangular)
        appendRun<Images::Rectangular, false>(arrays, run, window, columns);
    else if (window.reach.distance > 0)
        appendRun<Images::Given, true>(arrays, run, window, columns);
    else
        appendRun<Images::Given, false>(arrays, run, window, columns);
}

/** Turns the difference of two points in a Window into the Cartesian vector to the right image. */
template <Images IMAGES>
class ImageFinder {
public:
    explicit ImageFinder(const Window& window) {
        if constexpr (IMAGES != Images::Given) {
            const PlainLattice& lattice = *window.lattice;
            for (int k = 0; k < 3; k++) {
                const double length = lattice.lengths[k] * window.scale;
                negativeLengths[k] = k < lattice.numPeriodic ? -length : 0;
                inverseLengths[k] = k < lattice.numPeriodic ? 1 / length : 0;
                toCartesian[k] = {lattice.basis[0][k] / lattice.lengths[0], lattice.basis[1][k] / lattice.lengths[1],
                                  lattice.basis[2][k] / lattice.lengths[2]};
            }
            numCloserImages = lattice.numCloserImages;
            for (int k = 0; k < numCloserImages; k++) {
                const double* v = lattice.closerImages[k];
                closerImages[k] = {v[0] * window.scale, v[1] * window.scale, v[2] * window.scale};
                halfSquares[k] = closerImages[k].dot(closerImages[k]) * 0.5;
            }
        }
    }

    Floats findSquare(const Vectors& delta) const {
        const Vectors rounded = round(delta);
        if constexpr (IMAGES != Images::Skewed)
            return rounded.dot(rounded);
        // |d -+ v|^2 = d.d - 2 (|d.v| - v.v / 2)
        Floats gain = 0;
        for (int k = 0; k < numCloserImages; k++)
            gain = max(gain, abs(rounded.dot(closerImages[k])) - halfSquares[k]);
        return multiplyAdd(gain, -2, rounded.dot(rounded));
    }

    Vectors findVector(const Vectors& delta) const {
        const Vectors rounded = round(delta);
        Vectors nearest = rounded;
        Floats bestGain = 0;
        for (int k = 0; IMAGES == Images::Skewed && k < numCloserImages; k++) {
            const Floats along = rounded.dot(closerImages[k]);
            const Floats gain = abs(along) - halfSquares[k];
            const Floats sign = choose(along > 0, -1, 1);
            nearest = {choose(gain > bestGain, multiplyAdd(sign, closerImages[k].x, rounded.x), nearest.x),
                       choose(gain > bestGain, multiplyAdd(sign, closerImages[k].y, rounded.y), nearest.y),
                       choose(gain > bestGain, multiplyAdd(sign, closerImages[k].z, rounded.z), nearest.z)};
            bestGain = max(bestGain, gain);
        }
        return nearest;
    }

private:
    Vectors round(const Vectors& delta) const {
        if constexpr (IMAGES == Images::Given)
            return delta;
        const auto wrap = [this](Floats along, int k) {
            return multiplyAdd(roundProduct(along, inverseLengths[k]), negativeLengths[k], along);
        };
        const Vectors wrapped = {wrap(delta.x, 0), wrap(delta.y, 1), wrap(delta.z, 2)};
        if constexpr (IMAGES == Images::Rectangular)
            return wrapped;
        return {wrapped.dot(toCartesian[0]), wrapped.dot(toCartesian[1]), wrapped.dot(toCartesian[2])};
    }

    Floats negativeLengths[3], inverseLengths[3], halfSquares[13];
    Vectors toCartesian[3], closerImages[13];
    int numCloserImages = 0;
};

} // namespace
} // namespace DensityPlugin
