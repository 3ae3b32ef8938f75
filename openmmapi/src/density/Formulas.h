#pragma once

#include "DensitySettings.h"
#include <cmath>

namespace DensityPlugin {

/** A vector type overloads this, and sqrt, exp, expm1, log and pow, for Formulas to find by argument. */
template <class Scalar>
Scalar choose(bool condition, Scalar ifTrue, Scalar ifFalse) {
    return condition ? ifTrue : ifFalse;
}

using std::exp;
using std::expm1;
using std::log;
using std::pow;
using std::sqrt;

/** The formulas of the built-in measures, for double, float or a vector of floats. */
template <class Scalar>
struct Formulas {
#define FORMULA static inline
#include "measures.inc"
#undef FORMULA

    static MeasureConstants loadConstants(const MeasureNumbers& numbers) {
        return {Scalar(numbers.threshold),
                Scalar(numbers.d0),
                Scalar(numbers.inverseR0),
                Scalar(numbers.floor),
                Scalar(numbers.stretch),
                Scalar(numbers.exponent),
                numbers.n,
                numbers.m};
    }
};

} // namespace DensityPlugin
