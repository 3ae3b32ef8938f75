#pragma once

#include "geometry/PointSet.h"

namespace DensityPlugin {

/** Everything but the positions that a neighbor list depends on. */
struct NeighborSettings {
    NeighborSettings(double cutoff, bool half, const Selection& selection, int numAtoms);

    /** Whether a half list leaves the pair of particle i and source j to the row of j. */
    bool belongsToOtherRow(int i, int j) const { return half && j < i && inBothSets[i] != 0 && inBothSets[j] != 0; }

    double cutoff;
    /** squaredThreshold(cutoff) */
    double threshold;
    bool half;
    /** The sources ascend. */
    PointSet points;
    /** For a half list, whether each atom is both a particle and a source. */
    std::vector<char> inBothSets;
};

} // namespace DensityPlugin
