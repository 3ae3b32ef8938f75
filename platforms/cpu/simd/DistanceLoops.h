#pragma once

// Distances in double precision.

#include "Loops.h"
#include "Vectors.h"

namespace DensityPlugin {
namespace {

struct DoubleVectors {
    Doubles dot(const double* v) const { return x[0] * v[0] + x[1] * v[1] + x[2] * v[2]; }
    Doubles square() const { return x[0] * x[0] + x[1] * x[1] + x[2] * x[2]; }

    Doubles x[3];
};

/** std::rint. From 2^52 on a double has no fraction. */
inline Doubles roundToWhole(Doubles x) {
    const Doubles large = x < 0 ? -0x1p52 - Doubles{} : 0x1p52 - Doubles{};
    return ((x < 0x1p52) & (x > -0x1p52)) ? (x + large) - large : x;
}

/** Lattice::nearestImage, operation for operation. */
inline DoubleVectors findNearestImage(const PlainLattice& lattice, DoubleVectors delta) {
    DoubleVectors shift{};
    for (int k = 0; k < lattice.numPeriodic; k++) {
        const Doubles cells = roundToWhole(delta.dot(lattice.reciprocal[k]));
        for (int m = 0; m < 3; m++)
            shift.x[m] -= lattice.basisShifts[k][m] * cells;
    }
    for (int m = 0; m < 3; m++)
        delta.x[m] += lattice.box[0][m] * shift.x[0] + lattice.box[1][m] * shift.x[1] + lattice.box[2][m] * shift.x[2];
    DoubleVectors nearest = delta;
    for (int k = 0; k < lattice.numCloser; k++) {
        const double* v = lattice.closer[k];
        const auto isAhead = delta.dot(v) > 0;
        DoubleVectors candidate;
        for (int m = 0; m < 3; m++)
            candidate.x[m] = isAhead ? delta.x[m] - v[m] : delta.x[m] + v[m];
        const auto isCloser = candidate.square() < nearest.square();
        for (int m = 0; m < 3; m++)
            nearest.x[m] = isCloser ? candidate.x[m] : nearest.x[m];
    }
    return nearest;
}

inline void findNearestImages(const PlainLattice& lattice, const double* origin, const double* const* x, int count,
                              double* const* vectors, double* squares) {
    for (int first = 0; first < count; first += LANES / 2) {
        DoubleVectors vector;
        for (int k = 0; k < 3; k++)
            vector.x[k] = load<Doubles>(x[k] + first) - origin[k];
        if (lattice.numPeriodic > 0)
            vector = findNearestImage(lattice, vector);
        for (int k = 0; vectors != nullptr && k < 3; k++)
            store(vectors[k] + first, vector.x[k]);
        store(squares + first, vector.square());
    }
}

// Compilers vectorise this.
inline void takeRoots(const double* squares, int count, double* roots) {
    for (int k = 0; k < count; k++)
        roots[k] = __builtin_sqrt(squares[k]);
}

} // namespace
} // namespace DensityPlugin
