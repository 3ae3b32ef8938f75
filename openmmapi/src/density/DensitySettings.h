#pragma once

#include "openmmdensity/Measure.h"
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

/** The numbers in a measure's formulas, in the order of MeasureConstants in measures.inc. */
struct MeasureNumbers {
    double threshold, d0, inverseR0, floor, stretch, exponent;
    int n, m;
};

/** Everything but the positions that a density depends on. */
struct DensitySettings {
    DensitySettings(const Measure& measure, const Selection& selection, int numAtoms);

    /** The same sources, seen from the Input's probes. */
    DensitySettings withProbes(int numProbes) const;
    /** For each particle, the number of sources that it is paired with. */
    std::vector<int> countPartners() const;

    Measure measure;
    MeasureNumbers numbers;
    /** Sources that cannot contribute are left out. */
    PointSet points;
    /** 1 / (sigma R)^2 for every atom under Measure::gaussian, otherwise empty. */
    std::vector<double> sharpness;
    /** The distance from which no source contributes. Infinite for long-ranged measures. */
    double range;
};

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
