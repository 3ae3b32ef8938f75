#pragma once

#include "openmmdensity/Selection.h"

namespace DensityPlugin {

/** A Selection that is checked against an atom count, with its defaults filled in. */
struct PointSet {
    PointSet() = default;
    PointSet(const Selection& selection, int numAtoms);

    /** Two atoms are a pair unless their keys are equal. Without groups an atom's key is its index. */
    int getKey(int atom) const { return atom >= numAtoms ? -1 : groups.empty() ? atom : groups[atom]; }
    bool hasOneSet() const { return particles == sources; }
    /** The atoms that are particles or sources, ascending. Probes are not among them. */
    std::vector<int> listUsedAtoms() const;

    int numAtoms = 0;
    /** An index of numAtoms or more is one of the Input's probes. */
    std::vector<int> particles;
    std::vector<int> sources;
    /** For every atom, a number from 0 up to numAtoms. Empty without groups. */
    std::vector<int> groups;
};

/** The whole numbers from `first` on. */
std::vector<int> listRange(int first, int count);

} // namespace DensityPlugin
