#pragma once

// The inner loops of the Poisson-Boltzmann solver. Those over a plane of nodes skip its first and last row.

#include "runtime/InstructionSets.h"

namespace DensityPlugin {

/** The coefficients of one plane of a level. Where a node has no equation, its inverse is 0 and its screening -1. */
struct PlaneEquations {
    /** The edges to the planes below and above, and those along y and z. */
    const float *below, *above, *alongY, *alongZ;
    /** The inverse of the diagonal, the screening, and the right-hand side. */
    const float *inverse, *screening, *b;
    int numRows, rowLength, pitch;
    /** Outside these rows every edge of an equation is `solvent`, and need not be read. */
    int firstVaried, endVaried;
    float solvent;
};

/** A vector's values in a plane and in those on either side. */
struct ThreePlanes {
    const float *below, *own, *above;
};

/** Charges, followed by a vector's worth of zeros. */
struct ChargeArrays {
    const float *x, *y, *z, *values;
    int count;
};

struct ElectrostaticsLoops {
    /** Writes the inverse diagonal of a row's equations, and returns whether all their edges are `solvent`. */
    bool (*invertRow)(const PlaneEquations& plane, int row, float* inverse);
    /** A step of Jacobi's method from zero. */
    void (*startSmoothing)(const PlaneEquations& plane, float weight, float* out);
    void (*smooth)(const PlaneEquations& plane, const ThreePlanes& x, float weight, float* out);
    /** Adds the residual of x to a plane of the next level. `scratch` is a plane whose last row is zero. */
    void (*restrictResidual)(const PlaneEquations& plane, const ThreePlanes& x, float* scratch, float* coarse,
                             int coarsePitch);
    /** Writes x plus the value of each node's parent. */
    void (*addCorrection)(const PlaneEquations& plane, const float* x, const float* coarse, int coarsePitch,
                          float* out);
    /** Writes the left-hand side. */
    void (*apply)(const PlaneEquations& plane, const ThreePlanes& x, float* out);

    float (*dot)(const float* a, const float* b, int count);
    /** y = a x + b y. */
    void (*combine)(float a, const float* x, float b, float* y, int count);

    /** The sum of q exp(-kappa max(r - radius, 0)) / r. */
    float (*sumScreened)(const ChargeArrays& charges, const float* point, float kappa, float radius);
    /** Sums q coupleFar over the charges beyond `nearest` steps from a point, and lists the others. */
    double (*sumFar)(const ChargeArrays& charges, const float* point, float step, float nearest, int* near,
                     int& numNear);
    /** See HostElectrostaticsKernel. It may rewrite a vector's worth of further values. */
    void (*multiplyGaussian)(float across, float first, float step, float exponent, float largestArgument, int count,
                             float* values);
};

} // namespace DensityPlugin
