// The built-in measures. Every platform compiles this one text: as C++ for a number or a vector of numbers (see
// Formulas.h), and in GPU kernels. The includer defines Scalar, FORMULA and choose(condition, a, b).
//
// For a source at squared distance r2, a measure's Term is what it adds to the particle's value, and its Slope is
// (d term / dr) / r, which turns the separation vector into a force. `sharpness` is the source's 1 / (sigma R)^2.

typedef struct {      // NOLINT(modernize-use-using)
    Scalar threshold; // the squared cutoff, or for the Gaussian the largest -ln g that is kept
    Scalar d0, inverseR0;
    Scalar floor, stretch; // s(cutoff) and 1 / (1 - s(cutoff))
    Scalar exponent;
    int n, m;
} MeasureConstants;

#define ZERO ((Scalar)0)
#define ONE ((Scalar)1)
#define TWO ((Scalar)2)

// The logarithm of the length unit is subtracted once, from the sum.
FORMULA Scalar distanceProductTerm(Scalar r2) {
    return log(r2) / TWO;
}

FORMULA Scalar distanceProductSlope(Scalar r2) {
    return ONE / r2;
}

FORMULA Scalar distanceSumTerm(Scalar r2) {
    return sqrt(r2);
}

FORMULA Scalar distanceSumSlope(Scalar r2) {
    return choose(r2 > ZERO, ONE / sqrt(r2), ZERO);
}

FORMULA Scalar inverseSquareTerm(Scalar r2) {
    return ONE / r2;
}

FORMULA Scalar inverseSquareSlope(Scalar r2) {
    const Scalar inverse = ONE / r2;
    return -TWO * inverse * inverse;
}

FORMULA Scalar integerPower(Scalar x, int power) {
    Scalar result = ONE;
    for (int k = 0; k < power; k++)
        result = result * x;
    return result;
}

// (1 - y^count) / (1 - y), which as a polynomial has no trouble at y = 1.
FORMULA Scalar geometricSum(Scalar y, int count) {
    Scalar sum = ONE;
    for (int k = 1; k < count; k++)
        sum = sum * y + ONE;
    return sum;
}

FORMULA Scalar geometricSumDerivative(Scalar y, int count) {
    Scalar sum = ZERO;
    for (int k = count - 1; k > 0; k--)
        sum = sum * y + (Scalar)k;
    return sum;
}

// s(x) = (1 - x^n) / (1 - x^m). Beyond x = 1 it is y^(m-n) s(y) with y = 1 / x, so that no power overflows.
FORMULA Scalar rationalSwitch(Scalar x, int n, int m) {
    if (m == 2 * n)
        return ONE / (ONE + integerPower(x, n));
    const Scalar y = choose(x > ONE, ONE / x, x);
    return choose(x > ONE, integerPower(y, m - n), ONE) * geometricSum(y, n) / geometricSum(y, m);
}

FORMULA Scalar rationalSwitchDerivative(Scalar x, int n, int m) {
    if (m == 2 * n) {
        const Scalar s = rationalSwitch(x, n, m);
        return choose(s > ZERO, -(Scalar)n * (integerPower(x, n - 1) * s) * s, ZERO);
    }
    const Scalar y = choose(x > ONE, ONE / x, x);
    const Scalar below = geometricSum(y, m);
    const Scalar s = geometricSum(y, n) / below;
    const Scalar ds = (geometricSumDerivative(y, n) - s * geometricSumDerivative(y, m)) / below;
    return choose(x > ONE, -integerPower(y, m - n + 1) * ((Scalar)(m - n) * s + y * ds), ds);
}

FORMULA Scalar coordinationTerm(Scalar r2, MeasureConstants c) {
    const Scalar x = (sqrt(r2) - c.d0) * c.inverseR0;
    const Scalar s = rationalSwitch(choose(x > ZERO, x, ZERO), c.n, c.m);
    return choose(r2 < c.threshold, (s - c.floor) * c.stretch, ZERO);
}

FORMULA Scalar coordinationSlope(Scalar r2, MeasureConstants c) {
    const Scalar r = sqrt(r2);
    const Scalar x = (r - c.d0) * c.inverseR0;
    const Scalar slope = rationalSwitchDerivative(x, c.n, c.m) * (c.inverseR0 * c.stretch) / r;
    return choose(r2 < c.threshold, choose(x > ZERO, slope, ZERO), ZERO);
}

// q = -ln g. Here c.n holds the exponent if that is a small whole number, and otherwise 0.
FORMULA Scalar gaussianArgument(Scalar r2, Scalar sharpness, MeasureConstants c) {
    if (c.n > 0)
        return integerPower(r2 * sharpness, c.n);
    return pow(r2 * sharpness, c.exponent);
}

FORMULA Scalar gaussianTerm(Scalar r2, Scalar sharpness, MeasureConstants c) {
    const Scalar q = gaussianArgument(r2, sharpness, c);
    return choose(q < c.threshold, exp(-q), ZERO);
}

// Gaussian terms do not add. This is 1 - (1 - a)(1 - b), in a form that keeps small values accurate.
FORMULA Scalar gaussianCombine(Scalar a, Scalar b) {
    return a + b * (ONE - a);
}

// The slope of -ln(1 - g). Those do add, and the value's derivative with respect to their sum is 1 - rho.
FORMULA Scalar gaussianSlope(Scalar r2, Scalar sharpness, MeasureConstants c) {
    const Scalar q = gaussianArgument(r2, sharpness, c);
    const Scalar ratio = choose(q > ZERO, q / expm1(q), ONE);
    return choose(q < c.threshold, choose(r2 > ZERO, -TWO * c.exponent * ratio / r2, ZERO), ZERO);
}

#undef ZERO
#undef ONE
#undef TWO
