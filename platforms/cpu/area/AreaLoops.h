#pragma once

#include "simd/Loops.h"

namespace DensityPlugin {

/** The points of the unit sphere, and the centres of their patches. A short last patch repeats its last point. */
struct PatchedSphere {
    const float *points[3], *centres[3];
    int numPoints;
    /** Of an angle that is larger than any between a point and the centre of its patch. */
    float cosine, sine;
};

/** One atom whose area is wanted, in the lengths of a Window. */
struct AreaRow {
    float x[3];
    int key;
    float radius;
    /** A bound on the rounding error of the tile's coordinates, in units of the radius. */
    float error;
};

struct AreaLoops : Loops {
    static constexpr int PATCH = 32;
    static constexpr int IN_DOUBT = -1;
    /** The floats of scratch that a column needs. Padding columns count. */
    static constexpr int SCRATCH_PER_COLUMN = 8;

    /** The points of a row that no column hides, or IN_DOUBT. A column's coefficient is the radius of its sphere. */
    int (*countExposed)(const PatchedSphere& sphere, const Columns& columns, const AreaRow& row, float* scratch);
};

} // namespace DensityPlugin
