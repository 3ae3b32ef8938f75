#pragma once

#include "geometry/PointSet.h"
#include "openmmdensity/NeighborList.h"

namespace DensityPlugin {

/** Checked NeighborOptions: everything but the positions, the systems and the fields that a list depends on. */
struct NeighborSettings {
    /** `k` is given for a list of the nearest. */
    NeighborSettings(const NeighborOptions& options, std::optional<int> k, int numAtoms);

    /** Whether groups rule out a pair. Without groups none is, and an atom pairs with its own images. */
    bool shareGroup(int i, int j) const { return !points.groups.empty() && points.groups[i] == points.groups[j]; }
    /** Whether a half list leaves the pair of particle i and source j to the row of j. */
    bool belongsToOtherRow(int i, int j) const { return half && j < i && inBothSets[i] != 0 && inBothSets[j] != 0; }
    bool hasTypes() const { return numTypes > 0; }
    /** Source j is a neighbor of particle i only at squared distances below this. */
    double getThreshold(int i, int j) const {
        return hasTypes() ? thresholds[static_cast<size_t>(types[i]) * numTypes + types[j]] : threshold;
    }

    /** The largest cutoff. It is infinite for a list of the nearest that has none. */
    double cutoff;
    /** squaredThreshold(cutoff) */
    double threshold;
    /** With cutoffs by type, the type of each atom, and the squaredThreshold() of each pair of types. */
    int numTypes = 0;
    std::vector<int> types;
    std::vector<double> thresholds;
    /** The most entries in a row of the nearest. 0 for other lists. */
    int k = 0;
    bool half;
    /** The sources ascend. */
    PointSet points;
    /** For a half list, whether each atom is both a particle and a source. */
    std::vector<char> inBothSets;

private:
    void setCutoffs(const std::vector<std::vector<double>>& cutoffs);
    void setTypes(const std::vector<int>& atomTypes);
};

} // namespace DensityPlugin
