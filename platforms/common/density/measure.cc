// The settings' measure. The host defines COMPUTE_TERM and COMPUTE_SLOPE as statements that set `result`.

#include "base.cc"

#define choose(condition, ifTrue, ifFalse) ((condition) ? (ifTrue) : (ifFalse))
#include "measures.inc"

#ifdef IS_GAUSSIAN
#define COMBINE_TERMS gaussianCombine
#define SHARPNESS_OF(atom) sharpnesses[atom]
#else
#define COMBINE_TERMS ADD
#define SHARPNESS_OF(atom) 0
#endif

// The powers are known when the kernel is compiled, which unrolls the formulas' loops.
FUNCTION MeasureConstants withFixedPowers(MeasureConstants c) {
    c.n = POWER_N;
    c.m = POWER_M;
    return c;
}

// r2 is in nm^2. The caller applies the cutoff of a custom measure.
FUNCTION Scalar measureTerm(Scalar r2, Scalar sharpness, MeasureConstants constants) {
    const MeasureConstants c = withFixedPowers(constants);
    Scalar result;
    COMPUTE_TERM
    return result;
}

FUNCTION Scalar measureSlope(Scalar r2, Scalar sharpness, MeasureConstants constants) {
    const MeasureConstants c = withFixedPowers(constants);
    Scalar result;
    COMPUTE_SLOPE
    return result;
}
