// The two parts of a term r^POWER, or of ln r if POWER is 0. See FarPart.h: s is a squared distance in cutoffs.

#include "raster.cc"

#ifdef IS_WEIGHTED
#define WEIGHT_OF(atom) weights[atom]
#else
#define WEIGHT_OF(atom) 1.0f
#endif

#define DEFINE_RAISE_SQUARE(name, Number)                                                                              \
    FUNCTION Number name(Number s) {                                                                                   \
        if (POWER == 0)                                                                                                \
            return log(s) / 2;                                                                                         \
        Number product = POWER % 2 == 0 ? 1 : sqrt(s);                                                                 \
        for (int k = 0; k < (POWER < 0 ? -(POWER) : POWER) / 2; k++)                                                   \
            product *= s;                                                                                              \
        return POWER > 0 ? product : 1 / product;                                                                      \
    }
DEFINE_RAISE_SQUARE(computeTerm, float)
DEFINE_RAISE_SQUARE(computeTermExactly, double)

// The far part within the cutoff.
FUNCTION float computePolynomial(float s, FarPolynomial polynomial) {
    float sum = polynomial.coefficients[FAR_DEGREE];
    UNROLL
    for (int k = FAR_DEGREE - 1; k >= 0; k--)
        sum = fma(sum, s - 1, polynomial.coefficients[k]);
    return sum;
}

FUNCTION double findSquareInCutoffs(Position a, Position b, double inverseCutoff) {
    const Position v = times(minus(a, b), inverseCutoff);
    return inner(v, v);
}
