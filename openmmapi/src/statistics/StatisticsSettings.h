#pragma once

// The checked options of each statistic, and the tests in double precision that define it.

#include "geometry/Lattice.h"
#include "geometry/PointSet.h"
#include "openmmdensity/PairStatistics.h"
#include <cmath>

namespace DensityPlugin {

/** The ordered pairs of a particle and a source that have different keys. */
int64_t countOrderedPairs(const PointSet& points);

/** Which pairs a statistic is made of. */
struct PairSettings {
    /** Fails if there are no particles or no sources. */
    PairSettings(const Selection& selection, double cutoff, int numAtoms);

    bool isInRange(const Vec3& separation) const { return separation.dot(separation) < threshold; }

    PointSet points;
    /** Its particles and sources are all the atoms whose positions are read. */
    PointSet gathered;
    /** The threshold is for the squared distance. */
    double cutoff, threshold = 0;
};

struct RdfSettings : PairSettings {
    RdfSettings(const RdfOptions& options, int numAtoms);

    int getNumBins() const { return static_cast<int>(edges.size()) - 1; }
    /** The bin of a separation, or getNumBins() if it is out of range. */
    int findBin(const Vec3& separation) const;

    /** For each edge, the least squared distance whose root is not below it. */
    std::vector<double> edges, thresholds;
    int64_t numPairs;
};

/** The points' groups keep the caller's numbers. */
struct ContactSettings : PairSettings {
    ContactSettings(const ContactOptions& options, int numAtoms);

    /** The code of the groups of two atoms. */
    uint64_t encodeGroupsOf(int i, int j) const { return encodePair(points.groups[i], points.groups[j]); }
    /** One number for two groups in either order. Codes ascend as the pairs do, and that of two groups is never 0. */
    static uint64_t encodePair(int a, int b) { return a < b ? uint64_t(a) << 32 | b : uint64_t(b) << 32 | a; }
    static std::array<int, 2> decodePair(uint64_t code) {
        return {static_cast<int>(code >> 32), static_cast<int>(code & UINT32_MAX)};
    }

    /** Distinct codes, ascending. */
    std::vector<uint64_t> native;
};

/** The particles are the donors' heavy atoms, and the sources are the acceptors. Both ascend. */
struct HydrogenBondSettings : PairSettings {
    HydrogenBondSettings(const HydrogenBondOptions& options, int numAtoms);

    /** Whether the angle at a hydrogen is wide enough. Both vectors start at its heavy atom. */
    bool isStraight(const Vec3& toHydrogen, const Vec3& toAcceptor) const {
        const Vec3 onward = toAcceptor - toHydrogen;
        return -toHydrogen.dot(onward) < cosine * std::sqrt(toHydrogen.dot(toHydrogen)) * std::sqrt(onward.dot(onward));
    }

    /** Ascending. Heavy atom a has those from firstDonors[a] up to firstDonors[a + 1]. */
    std::vector<std::array<int, 2>> donors;
    std::vector<int> firstDonors;
    double cosine;
};

} // namespace DensityPlugin
