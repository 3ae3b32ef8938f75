#pragma once

#include "openmmdensity/Electrostatics.h"

namespace DensityPlugin {

/** Covalent bonds, by atom. */
class BondGraph {
public:
    /** Fails if an atom is out of range, or bonded to itself. */
    BondGraph(const AtomPairs& bonds, int numAtoms);

    const std::vector<int>& getNeighbors(int atom) const { return neighbors[atom]; }
    /** The atoms at most so many bonds from these, and they themselves, ascending. */
    std::vector<int> listWithin(int numBonds, const std::vector<int>& atoms) const;
    /** A number for each atom, which those of one molecule share. It is that of the molecule's first atom. */
    std::vector<int> labelMolecules() const;

private:
    std::vector<std::vector<int>> neighbors;
};

} // namespace DensityPlugin
