#pragma once

#include "openmmdensity/Selection.h"
#include <cstdint>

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

/** A PointSet of a ragged batch, with its particles and sources grouped by system and otherwise in their order. */
struct SystemPoints {
    /** All the atoms as one system, which has any probes too. */
    explicit SystemPoints(const PointSet& points);
    /** `starts` is Frames::systems. */
    SystemPoints(const PointSet& points, const std::vector<int64_t>& starts);

    /** The PointSet of one system alone, with its atoms counted from 0. */
    PointSet select(const PointSet& points, int64_t system) const;
    /** Where the caller's selection has the k-th of `particles`, which is its row in a result. */
    int getRow(int k) const { return rows.empty() ? k : rows[k]; }

    std::vector<int64_t> starts;
    std::vector<int> particles, sources;
    /** For each system, and then for the end, a place in those two lists. */
    std::vector<int> firstParticles, firstSources;
    /** Empty if the caller's particles were grouped already. */
    std::vector<int> rows;
};

/** The whole numbers from `first` on. */
std::vector<int> listRange(int first, int count);

} // namespace DensityPlugin
