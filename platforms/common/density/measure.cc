// The settings' measure. MeasureCode.cpp defines COMPUTE_TERM and COMPUTE_SLOPE as statements that set `result`.
//
// A source's coefficient is its 1 / width^2 or its weight, which is at most 1 in size. The weights' unit is applied to
// finished sums.

#include "base.cc"

// As in Formulas.h.
typedef struct {
    Scalar threshold, d0, inverseR0, floor, stretch, exponent;
    int form[5];
} MeasureConstants;

#ifdef IS_UNION
// 1 - (1 - a)(1 - b), in a form that keeps small values accurate.
FUNCTION Scalar unite(Scalar a, Scalar b) {
    return a + b * (1 - a);
}
#define COMBINE_TERMS unite
#else
#define COMBINE_TERMS ADD
#endif

#if defined(HAS_WIDTHS) || defined(HAS_WEIGHTS)
#define HAS_COEFFICIENTS
#define COEFFICIENT_OF(atom) coefficients[atom]
#else
#define COEFFICIENT_OF(atom) 0
#endif

#ifdef HAS_WEIGHTS
#define WEIGHTED(result) (coefficient * (result))
#else
#define WEIGHTED(result) (result)
#endif

#ifndef HAS_NO_TERM
// r2 is in nm^2. If the term JUMPS_AT_CUTOFF, the caller must decide which pairs are within it.
FUNCTION Scalar measureTerm(Scalar r2, Scalar coefficient, MeasureConstants c) {
    Scalar result;
    COMPUTE_TERM
    return WEIGHTED(result);
}

FUNCTION Scalar measureSlope(Scalar r2, Scalar coefficient, MeasureConstants c) {
    Scalar result;
    COMPUTE_SLOPE
    return WEIGHTED(result);
}
#endif
