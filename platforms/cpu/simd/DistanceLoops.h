#pragma once

// Distances in double precision.

#include "Loops.h"
#include "Vectors.h"
#include "geometry/HostImages.h"

namespace DensityPlugin {
namespace {

struct DoubleVectors {
    DoubleVectors() = default;
    DoubleVectors(Doubles a, Doubles b, Doubles c) : x{a, b, c} {}
    DoubleVectors(const double* v) // NOLINT(google-explicit-constructor)
        : x{v[0] - Doubles{}, v[1] - Doubles{}, v[2] - Doubles{}} {}

    Doubles operator[](int k) const { return x[k]; }
    DoubleVectors operator+(const DoubleVectors& v) const { return {x[0] + v[0], x[1] + v[1], x[2] + v[2]}; }
    DoubleVectors operator-(const DoubleVectors& v) const { return {x[0] - v[0], x[1] - v[1], x[2] - v[2]}; }
    DoubleVectors operator*(Doubles factor) const { return {x[0] * factor, x[1] * factor, x[2] * factor}; }
    Doubles dot(const DoubleVectors& v) const { return x[0] * v[0] + x[1] * v[1] + x[2] * v[2]; }

    Doubles x[3];
};

/** std::rint. From 2^52 on a double has no fraction. */
inline Doubles roundToWhole(Doubles x) {
    const Doubles large = x < 0 ? -0x1p52 - Doubles{} : 0x1p52 - Doubles{};
    return ((x < 0x1p52) & (x > -0x1p52)) ? (x + large) - large : x;
}

struct VectorRules {
    static Doubles rint(Doubles x) { return roundToWhole(x); }
    template <class Mask>
    static DoubleVectors chooseIf(Mask condition, const DoubleVectors& a, const DoubleVectors& b) {
        return {condition ? a[0] : b[0], condition ? a[1] : b[1], condition ? a[2] : b[2]};
    }
};

[[gnu::always_inline]] inline DoubleVectors findNearestImage(const PlainLattice& lattice, const DoubleVectors& delta) {
    return HostImages<DoubleVectors, PlainLattice, VectorRules>::nearestImage(delta, &lattice);
}

inline void findNearestImages(const PlainLattice& lattice, const double* origin, const double* const* x, int count,
                              double* const* vectors, double* squares) {
    for (int first = 0; first < count; first += LANES / 2) {
        DoubleVectors vector;
        for (int k = 0; k < 3; k++)
            vector.x[k] = load<Doubles>(x[k] + first) - origin[k];
        vector = findNearestImage(lattice, vector);
        for (int k = 0; vectors != nullptr && k < 3; k++)
            store(vectors[k] + first, vector.x[k]);
        store(squares + first, vector.dot(vector));
    }
}

// Compilers vectorise this.
inline void takeRoots(const double* squares, int count, double* roots) {
    for (int k = 0; k < count; k++)
        roots[k] = __builtin_sqrt(squares[k]);
}

} // namespace
} // namespace DensityPlugin
