// Where a point lies among bins or nodes.

#include "doubleGeometry.cc"

#include "splines.inc"

#include "mesh.inc"

// In steps from the origin. No coordinate is negative.
FUNCTION Position findSteps(GLOBAL const Position* RESTRICT positions, int atom, Raster raster) {
    return times(minus(positions[raster.firstPosition + atom], raster.origin), raster.inverseStep);
}
