#pragma once

#include "openmm/Vec3.h"
#include <array>
#include <cstdint>

namespace DensityPlugin {

using OpenMM::Vec3;

#define TALLY_FUNCTION inline
#include "tallies.inc"
#undef TALLY_FUNCTION

/**
 * How crowded one frame is, which decides the error and the cost of a mesh.
 *
 * The bounds of the particles and the sources are cut into cubic bins, and a platform counts the points in each. A
 * block is a bin together with the next one along each axis: 2 x 2 x 2 bins. Blocks overlap, so a clump cannot hide on
 * the faces between them.
 */
struct Census {
    /** Chooses the bins, for about this many points. */
    Census(const Vec3& low, const Vec3& high, int64_t numPoints);

    /** Whether the points are too close together for bins, and so for a mesh. */
    bool isDegenerate() const { return !(binWidth > 0); }
    int64_t getNumBins() const { return int64_t{shape[0]} * shape[1] * shape[2]; }
    /** How many times as many sources as a block a cube of this edge may hold. It is at least 1. */
    double countBlocksIn(double edge) const;
    double findMostSourcesIn(double edge) const { return tallies.fullestBlock * countBlocksIn(edge); }
    /** No smaller cube than one of this edge holds this many sources. */
    double findSmallestCube(double numSources) const;
    /** An upper bound on the mean of the squared distance from a particle to a source. */
    double boundMeanSquare(double numParticles, double numSources) const;

    Vec3 low, extents;
    double binWidth = 0;
    std::array<int, 3> shape = {1, 1, 1};
    Tallies tallies{};
};

} // namespace DensityPlugin
