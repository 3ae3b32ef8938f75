// The weights of a point at the nodes around it.

#include "points.cc"

#include "farPart.cc"

// A spline's weights are whole multiples of one part in this many, so that they add up to exactly 1. Otherwise the
// sources of a slab or a lattice would all be too heavy or too light alike.
#define SPLINE_STEPS 4194304.0f

// A point's first node along one axis, and its weight at that and the following ones.
typedef struct {
    int first;
    float weights[SPLINE_ORDER];
} Spline;

FUNCTION Spline findSpline(double steps) {
    const float coefficients[SPLINE_ORDER][SPLINE_ORDER] = SPLINE_COEFFICIENTS;
    Spline spline;
    spline.first = (int)steps;
    const float u = (float)(steps - spline.first);
    float rest = 1;
    UNROLL
    for (int node = 0; node < SPLINE_ORDER; node++) {
        if (node == SPLINE_ORDER / 2)
            continue;
        float weight = 0;
        UNROLL
        for (int k = 0; k < SPLINE_ORDER; k++)
            weight = fma(weight, u, coefficients[k][node] * (SPLINE_STEPS / SPLINE_DIVISOR));
        spline.weights[node] = rint(weight) * (1 / SPLINE_STEPS);
        rest -= spline.weights[node];
    }
    spline.weights[SPLINE_ORDER / 2] = rest;
    return spline;
}
