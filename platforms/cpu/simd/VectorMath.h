#pragma once

// The elementary functions that a measure's formulas need, from xsimd.

#include "Vectors.h"
#include <xsimd/xsimd.hpp>

namespace DensityPlugin {
namespace {

constexpr int MANTISSA_BITS = 23;
constexpr int EXPONENT_BIAS = 127;
constexpr double LN_2 = 0.693147180559945309;

/** Divides a positive, normal number by a power of two to bring it into [1, 2). Returns that power plus the bias. */
inline Ints splitExponent(Floats& x) {
    const Ints bits = toBits(x);
    x = fromBits((bits & ((1 << MANTISSA_BITS) - 1)) | (EXPONENT_BIAS << MANTISSA_BITS));
    return bits >> MANTISSA_BITS;
}

using Batch = xsimd::make_sized_batch_t<float, LANES>;

inline Batch toBatch(Floats x) {
    return Batch::load_unaligned(reinterpret_cast<const float*>(&x));
}

inline Floats fromBatch(const Batch& batch) {
    Floats x;
    batch.store_unaligned(reinterpret_cast<float*>(&x));
    return x;
}

/** Arguments are clamped where the result, or its product with a small term, would be denormal, which is slow. */
inline Floats exp(Floats x) {
    return fromBatch(xsimd::exp(toBatch(max(x, -70))));
}

inline Floats expm1(Floats x) {
    return fromBatch(xsimd::expm1(toBatch(min(max(x, -70), 70))));
}

inline Floats log(Floats x) {
    return fromBatch(xsimd::log(toBatch(x)));
}

inline Floats log1p(Floats x) {
    return fromBatch(xsimd::log1p(toBatch(x)));
}

inline Floats pow(Floats x, Floats exponent) {
    return choose(x > 0, exp(exponent * log(x)), 0);
}

/** xsimd's sine has a branch for huge arguments. Inlined, that would stay in a loop even if the result is unused. */
__attribute__((noinline, const, flatten, unused)) Floats sin(Floats x) {
    return fromBatch(xsimd::sin(toBatch(x)));
}

inline Floats sinpi(Floats x) {
    return sin(x * M_PI);
}

} // namespace
} // namespace DensityPlugin
