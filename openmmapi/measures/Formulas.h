#pragma once

// What a measure's formulas are written with.
//
// A formula is a template over its Scalar, so that every platform runs one text: with a double, with a vector of floats
// on the CPU, or with a Code, which writes the statements of a GPU kernel. A Scalar has + - * / < >, choose(), and the
// functions below. A formula may branch and loop only on the whole numbers of its Form.

#include <cmath>

// For a formula with many branches. Only inlined does it shrink to the one Form that a loop is compiled for.
#ifdef __SANITIZE_ADDRESS__
#define DENSITY_LARGE_FORMULA static
#else
#define DENSITY_LARGE_FORMULA __attribute__((always_inline)) static
#endif

namespace DensityPlugin {

using std::exp;
using std::expm1;
using std::log;
using std::log1p;
using std::pow;
using std::sin;
using std::sqrt;

inline double choose(bool condition, double ifTrue, double ifFalse) {
    return condition ? ifTrue : ifFalse;
}

/** sin(pi x), for x from 0 to 1/2. Unlike a GPU's sin(), which is off by up to 4e-7, it is accurate near 0. */
inline double sinpi(double x) {
    return std::sin(M_PI * x);
}

/** The whole numbers of a formula. A GPU kernel is compiled for each Form. */
struct Form {
    int shape = 0, n = 0, m = 0, variant = 0;
    /** A common divisor of n and m, for a formula that can use one. */
    int divisor = 1;
};

/** The numbers in a formula. measure.cc has the same layout. */
template <class Scalar>
struct MeasureConstants {
    /** r^2 is below this exactly when r is below the cutoff. */
    Scalar threshold;
    /** A length and an inverse length, which the CPU scales with the coordinates. */
    Scalar d0, inverseR0;
    /** Pure numbers. The formula that uses one says what it is. */
    Scalar floor, stretch, exponent;
    Form form;

    template <class Other>
    MeasureConstants<Other> as() const {
        return {Other(threshold), Other(d0), Other(inverseR0), Other(floor), Other(stretch), Other(exponent), form};
    }
};

using MeasureNumbers = MeasureConstants<double>;

/** How the terms of a particle's sources make its value. */
enum class Reduction {
    Sum,
    /** 1 - product of (1 - term). The slope is then that of -ln(1 - term), which does add up. */
    Union,
    /** There are no terms: the value is the part of a sphere that the sources leave exposed. */
    Area,
    /** There are no terms: the value is what the measure's text says. */
    Formula
};

/** 1 - (1 - a)(1 - b), in a form that keeps small values accurate. */
template <class Scalar>
Scalar unite(Scalar a, Scalar b) {
    return a + b * (1 - a);
}

template <class Scalar>
Scalar reduceTerms(Reduction reduction, Scalar a, Scalar b) {
    return reduction == Reduction::Union ? unite(a, b) : a + b;
}

template <class Scalar>
Scalar integerPower(Scalar x, int power) {
    if (power == 0)
        return 1;
    Scalar result = x;
    for (int bit = 30 - __builtin_clz(power); bit >= 0; bit--) {
        result = result * result;
        if ((power >> bit & 1) != 0)
            result = result * x;
    }
    return result;
}

/**
 * The defaults of a formula, which derives from this and adds two static templates:
 *
 *     Scalar term(Scalar r2, Scalar coefficient, const MeasureConstants<Scalar>& c)
 *     Scalar slope(Scalar r2, Scalar coefficient, const MeasureConstants<Scalar>& c)
 *
 * The term is what a source at squared distance r2 adds. The slope is (d term / dr) / r, which turns the separation
 * vector into a force. For a measure that uses radii, `coefficient` is 1 / width^2 of the source.
 */
struct PairFormula {
    static constexpr Reduction REDUCTION = Reduction::Sum;
    /** Whether sources have widths. A measure with them takes no weights. */
    static constexpr bool HAS_WIDTHS = false;
    /** Whether the engine must leave out the pairs with r2 >= c.threshold. */
    static constexpr bool HAS_CUTOFF = false;
    /** The CPU compiles loops of their own for this many forms, which getCommonForm(k) gives, commonest first. */
    static constexpr int NUM_COMMON_FORMS = 0;
    /** Whether term(x2 + y2 + z2) = term(x2) term(y2) term(z2), which a grid can use. */
    static constexpr bool isSeparable(const Form& /*form*/) { return false; }
};

} // namespace DensityPlugin
