#pragma once

// Functions s(x) of x = (r - d0) / r0 that are 1 up to x = 0 and then fall to 0. Two measures sum them.

#include "MeasureType.h"
#include <algorithm>
#include <numeric>

namespace DensityPlugin::Measures {

struct SwitchingFunction {
    /** PLUMED's shapes. */
    enum Shape { RATIONAL, EXP, NORMAL, SMAP, CUBIC, TANH, COSINUS };
    static constexpr int LARGEST_POWER = 64;

    Shape shape;
    double r0, d0;
    /** The powers of RATIONAL, or a and b of SMAP. */
    int n = 0, m = 0;
    double cutoff = std::numeric_limits<double>::infinity();
    /** Whether s is shifted and scaled to run from 1 at r = 0 to 0 at a finite cutoff. */
    bool isStretched = true;

    /** The names are the user's for the cutoff and for d0. */
    MeasureProperties derive(const char* cutoffName, const char* d0Name) const;
};

/**
 * The term is (s - c.floor) * c.stretch. If s is still near 1 at the cutoff, that difference would lose its digits. The
 * form's variant is then SHALLOW, and the term is 1 - (1 - s) * c.stretch, with 1 - s from a formula of its own.
 */
struct SwitchingFormula : PairFormula {
    using Shape = SwitchingFunction::Shape;
    static constexpr int SHALLOW = 1;
    /** The variant of SMAP and RATIONAL whose power of x might overflow a float. */
    static constexpr int FAR_REACHING = 2;
    static constexpr bool HAS_CUTOFF = true;
    static constexpr int NUM_COMMON_FORMS = 6;
    static constexpr Form getCommonForm(int k) {
        constexpr Form FORMS[] = {{Shape::RATIONAL, 6, 12}, {Shape::EXP},  {Shape::NORMAL},
                                  {Shape::CUBIC},           {Shape::TANH}, {Shape::COSINUS}};
        return FORMS[k];
    }

    /** A function of x, and its derivative. The compiler drops whichever is not used. */
    template <class Scalar>
    struct Curve {
        Scalar value, derivative;
    };

    /** (1 - y^count) / (1 - y), which as a polynomial has no trouble at y = 1. */
    template <class Scalar>
    static Curve<Scalar> geometricSum(Scalar y, int count) {
        Curve<Scalar> sum = {1, 0};
        for (int k = 1; k < count; k++)
            sum = {sum.value * y + 1, sum.derivative * y + sum.value};
        return sum;
    }

    /**
     * RATIONAL, (1 - x^n) / (1 - x^m), is the ratio of two such sums in the power of x that divides n and m. This
     * gives 1 - s. Beyond x = 1 it is written in y = 1 / x, so that no power overflows.
     */
    template <class Scalar>
    static Scalar rationalDeficit(Scalar x, const Form& f) {
        const Scalar y = choose(x > 1, 1 / x, x);
        const Scalar z = integerPower(y, f.divisor);
        return choose(x > 1, 1, integerPower(y, f.n)) * geometricSum(z, (f.m - f.n) / f.divisor).value /
               geometricSum(z, f.m / f.divisor).value;
    }

    template <class Scalar>
    DENSITY_LARGE_FORMULA Curve<Scalar> rational(Scalar x, const Form& f) {
        if (f.m == 2 * f.n) {
            const Scalar s = 1 / (1 + integerPower(x, f.n));
            return {s, choose(s > 0, -f.n * (integerPower(x, f.n - 1) * s) * s, 0)};
        }
        const int numAbove = f.n / f.divisor;
        const int numBelow = f.m / f.divisor;
        const Scalar y = choose(x > 1, 1 / x, x);
        const Scalar z = integerPower(y, f.divisor);
        const Curve<Scalar> above = geometricSum(z, numAbove);
        const Curve<Scalar> rest = geometricSum(z, numBelow - numAbove);
        const Curve<Scalar> below = geometricSum(z, numBelow);
        const Scalar tail = integerPower(y, f.m - f.n);
        // Up to x = 1 this differentiates 1 - s, since the derivative of s is a difference of almost equal numbers.
        const Scalar inverse = 1 / below.value;
        const Scalar q = choose(x > 1, above.value, rest.value) * inverse;
        const Scalar qSlope = (choose(x > 1, above.derivative, rest.derivative) - q * below.derivative) * inverse;
        const Scalar derivative = -choose(x > 1, tail * y, integerPower(y, f.n - 1)) *
                                  (choose(x > 1, f.m - f.n, f.n) * q + f.divisor * z * qSlope);
        if (f.variant == FAR_REACHING)
            return {choose(x > 1, tail, 1) * above.value * inverse, derivative};
        const Scalar power = integerPower(x, f.divisor);
        return {geometricSum(power, numAbove).value / geometricSum(power, numBelow).value, derivative};
    }

    /** (1 + x^a)^(-b/a), where c.exponent is -b/a and r0 has taken up PLUMED's factor. */
    template <class Scalar>
    static Curve<Scalar> sketchMap(Scalar x, const MeasureConstants<Scalar>& c) {
        // log is quicker, but a large exponent would magnify its rounding.
        const auto raise = [&](Scalar z) {
            return exp(c.exponent * (c.form.m > 8 * c.form.n ? log1p(z) : log(1 + z)));
        };
        if (c.form.variant != FAR_REACHING) {
            const Scalar lower = integerPower(x, c.form.n - 1);
            const Scalar s = raise(lower * x);
            return {s, -c.form.m * lower * s / (1 + lower * x)};
        }
        const Scalar y = choose(x > 1, 1 / x, x);
        const Scalar lower = integerPower(y, c.form.n - 1);
        const Scalar s = choose(x > 1, integerPower(y, c.form.m), 1) * raise(lower * y);
        return {s, -c.form.m * choose(x > 1, y, lower) * s / (1 + lower * y)};
    }

    /** s, for x >= 0. */
    template <class Scalar>
    DENSITY_LARGE_FORMULA Curve<Scalar> evaluate(Scalar x, const MeasureConstants<Scalar>& c) {
        switch (static_cast<Shape>(c.form.shape)) {
        case Shape::RATIONAL:
            return rational(x, c.form);
        case Shape::EXP: {
            const Scalar s = exp(-x);
            return {s, -s};
        }
        case Shape::NORMAL: {
            const Scalar s = exp(-0.5 * x * x);
            return {s, -x * s};
        }
        case Shape::SMAP:
            return sketchMap(x, c);
        case Shape::CUBIC:
            return {(x - 1) * (x - 1) * (1 + 2 * x), 6 * x * (x - 1)};
        case Shape::TANH: {
            // 1 - tanh x would lose the tail.
            const Scalar e = exp(-2 * x);
            const Scalar s = 2 * e / (1 + e);
            return {s, s * (s - 2)};
        }
        case Shape::COSINUS: {
            const Scalar rest = choose(x < 1, 1 - x, 0);
            const Scalar root = sin(M_PI / 2 * rest);
            return {root * root, -M_PI / 2 * sinpi(choose(x < 0.5, x, rest))};
        }
        }
        __builtin_trap();
    }

    /** 1 - s, accurate where it is small. */
    template <class Scalar>
    static Scalar deficit(Scalar x, const MeasureConstants<Scalar>& c) {
        switch (static_cast<Shape>(c.form.shape)) {
        case Shape::RATIONAL:
            return rationalDeficit(x, c.form);
        case Shape::EXP:
            return -expm1(-x);
        case Shape::NORMAL:
            return -expm1(-0.5 * x * x);
        case Shape::SMAP:
            return -expm1(c.exponent * log1p(integerPower(x, c.form.n)));
        case Shape::CUBIC:
            return x * x * (3 - 2 * x);
        case Shape::TANH: {
            const Scalar e = expm1(-2 * x);
            return -e / (2 + e);
        }
        case Shape::COSINUS: {
            const Scalar root = sinpi(choose(x < 1, 0.5 * x, 0.5));
            return root * root;
        }
        }
        __builtin_trap();
    }

    template <class Scalar>
    DENSITY_LARGE_FORMULA Scalar term(Scalar r2, Scalar /*coefficient*/, const MeasureConstants<Scalar>& c) {
        const Scalar signedX = (sqrt(r2) - c.d0) * c.inverseR0;
        const Scalar x = choose(signedX > 0, signedX, 0);
        if (c.form.variant == SHALLOW)
            return 1 - deficit(x, c) * c.stretch;
        return (evaluate(x, c).value - c.floor) * c.stretch;
    }

    template <class Scalar>
    DENSITY_LARGE_FORMULA Scalar slope(Scalar r2, Scalar /*coefficient*/, const MeasureConstants<Scalar>& c) {
        const Scalar r = sqrt(r2);
        const Scalar x = (r - c.d0) * c.inverseR0;
        const Scalar derivative = evaluate(choose(x > 0, x, 0), c).derivative;
        return choose(x > 0, derivative * (c.inverseR0 * c.stretch) / r, 0);
    }
};

inline MeasureProperties SwitchingFunction::derive(const char* cutoffName, const char* d0Name) const {
    MeasureProperties properties;
    MeasureNumbers& c = properties.numbers;
    c = {0, d0, 1 / r0, 0, 1, 0, {shape, n, m}};
    if (shape == SMAP) {
        c.exponent = -static_cast<double>(m) / n;
        c.inverseR0 *= std::pow(std::expm1(M_LN2 * n / m), 1.0 / n);
        if (!(std::pow((cutoff - d0) * c.inverseR0, n) < 1e30))
            c.form.variant = SwitchingFormula::FAR_REACHING;
    }
    if (shape == RATIONAL && m != 2 * n) {
        c.form.divisor = std::gcd(n, m);
        if (!(std::pow((cutoff - d0) * c.inverseR0, m) < 1e30))
            c.form.variant = SwitchingFormula::FAR_REACHING;
    }
    properties.isCostly = shape != CUBIC && !(shape == RATIONAL && n == 6 && m == 12);
    properties.range = shape == COSINUS ? std::min(cutoff, d0 + r0) : cutoff;

    // In a tail that is steeper than a power, or next to a zero, a small error in r is a large part of the term.
    const bool hasPowerTail = shape == RATIONAL || shape == SMAP;
    const int steepness = shape == RATIONAL ? m - n : shape == SMAP ? m : shape == EXP ? 2 : 4;
    FloatBounds& bounds = properties.bounds;
    bounds = {r0 / steepness, d0 + r0, hasPowerTail ? 1e-20 : shape == COSINUS ? 0.2 : 0.05};
    if (std::isinf(cutoff))
        return properties;

    const double x = (cutoff - d0) * c.inverseR0;
    const double atCutoff = SwitchingFormula::evaluate(x, c).value;
    if (!isStretched) {
        properties.jumpsAtCutoff = atCutoff > 0;
        return properties;
    }
    c.floor = atCutoff;
    c.stretch = 1 / (1 - atCutoff);
    if (atCutoff > 0.5) {
        c.form.variant = SwitchingFormula::SHALLOW;
        c.stretch = 1 / SwitchingFormula::deficit(x, c);
        bounds.detail = std::min(bounds.detail, (cutoff - d0) / std::max(n, 2));
        bounds.core = cutoff;
    }
    if (!(c.stretch < 0x1p55))
        fail(cutoffName, " = ", cutoff, " is so close to ", d0Name, " that the switching function is still 1 there");
    bounds.leastPeak = std::clamp(2 * c.floor * c.stretch, bounds.leastPeak, 1.0);
    return properties;
}

} // namespace DensityPlugin::Measures
