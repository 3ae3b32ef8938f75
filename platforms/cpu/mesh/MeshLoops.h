#pragma once

#include "mesh/splines.inc"
#include "simd/Loops.h"

namespace DensityPlugin {

/** Loops may read and write this many nodes along x from the first that a point touches. */
constexpr int LINE_WIDTH = 8;

/** A source, at its distance in steps from the mesh's origin. */
struct MeshSource {
    double x[3];
    double weight;
};

/** A FarPart. */
struct PlainFarPart {
    int power;
    double coefficients[FAR_DEGREE + 1];
};

/** One row of a near part, in a Window whose unit is the cutoff. */
struct NearRow {
    float x[3];
    int key;
    /** The least squared distance to a partner, or 1. */
    float nearest;
    double sum;
};

struct MeshLoops : Loops {
    /** Adds sources to plane z of the mesh, which they must touch. Its lines along x are `lineLength` apart. */
    void (*spreadOnPlane)(const MeshSource* sources, int64_t count, int z, double* plane, int64_t lineLength);
    /** The value at a point, given in steps from the origin. */
    double (*interpolate)(const float* nodes, int64_t lineLength, int64_t planeSize, const double* x);
    /** Adds the near parts. Columns::weights are read if `isWeighted`. */
    void (*addNearParts)(const PlainFarPart& far, bool isWeighted, const Columns& columns, NearRow* rows, int numRows);
};

} // namespace DensityPlugin
