#pragma once

// The elementary functions that Formulas needs, to within a few units of a float's last place.

#include "Vectors.h"
#include "density/Formulas.h"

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

/** e^x = power * (1 + excess). Beyond float's range x is clamped. */
struct Exponential {
    explicit Exponential(Floats x) {
        // ln 2 in two parts, of which the first has so few bits that its multiples are exact.
        constexpr double LEADING = 0.693359375;
        x = min(max(x, -80), 80);
        const Floats twos = roundProduct(x, 1 / LN_2);
        const Floats rest = multiplyAdd(twos, LEADING - LN_2, multiplyAdd(twos, -LEADING, x));
        Floats series = 1.0 / 5040;
        constexpr double TAYLOR[] = {1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 1.0 / 2, 1};
        for (const double coefficient : TAYLOR)
            series = multiplyAdd(series, rest, coefficient);
        excess = series * rest;
        power = fromBits((__builtin_convertvector(twos.lanes, Ints) + EXPONENT_BIAS) << MANTISSA_BITS);
    }

    Floats power, excess;
};

inline Floats exp(Floats x) {
    const Exponential e(x);
    return multiplyAdd(e.power, e.excess, e.power);
}

inline Floats expm1(Floats x) {
    const Exponential e(x);
    return multiplyAdd(e.power, e.excess, e.power - 1);
}

/** For positive x, by ln m = 2 artanh((m - 1) / (m + 1)) on a mantissa within a factor sqrt 2 of 1. */
inline Floats log(Floats x) {
    const Ints exponent = splitExponent(x) - EXPONENT_BIAS;
    const Ints isLarge = x > 1.41421356;
    const Floats mantissa = choose(isLarge, x * 0.5, x);
    const Floats t = (mantissa - 1) / (mantissa + 1);
    Floats series = 2.0 / 9;
    constexpr double TAYLOR[] = {2.0 / 7, 2.0 / 5, 2.0 / 3, 2};
    for (const double coefficient : TAYLOR)
        series = multiplyAdd(series, t * t, coefficient);
    return multiplyAdd(__builtin_convertvector(exponent - isLarge, RawFloats), LN_2, series * t);
}

inline Floats pow(Floats x, Floats exponent) {
    return choose(x > 0, exp(exponent * log(x)), 0);
}

using F = Formulas<Floats>;

/**
 * Calls visit(constants) from a branch of its own for the commonest whole powers. There the compiler knows them, and
 * unrolls the loops in the formulas.
 */
template <Measure::Kind KIND, class Visit>
void withConstants(const MeasureNumbers& numbers, Visit visit) {
    const auto visitWith = [&](int n, int m) __attribute__((always_inline)) {
        F::MeasureConstants constants = F::loadConstants(numbers);
        constants.n = n;
        constants.m = m;
        visit(constants);
    };
    if (KIND == Measure::Kind::Coordination && numbers.n == 6 && numbers.m == 12)
        return visitWith(6, 12);
    if (KIND == Measure::Kind::Gaussian && numbers.n == 1)
        return visitWith(1, 0);
    if (KIND == Measure::Kind::Gaussian && numbers.n == 2)
        return visitWith(2, 0);
    visitWith(numbers.n, numbers.m);
}

} // namespace
} // namespace DensityPlugin
