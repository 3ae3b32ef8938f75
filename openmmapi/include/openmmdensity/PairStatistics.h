#pragma once

// Statistics that are taken straight from the pair search, with no neighbor list in between. An Analyzer takes them
// from arrays, and PairStatistics from a running simulation.
//
// A pair is a particle and the nearest image of a source, strictly closer than the cutoff and not of one group. Every
// count is what double precision gives, on every platform.

#include "openmmdensity/Selection.h"
#include <array>
#include <cstdint>
#include <memory>

namespace OpenMM {
class Context;
}

namespace DensityPlugin {

/** The settings of a radial distribution function. */
struct RdfOptions {
    /** The end of the last bin in nm: at most half the distance between an atom and its nearest periodic image. */
    double cutoff = 1;
    /** The number of equal bins from 0 to the cutoff, at most 2^20. */
    int bins = 200;
    Selection selection;
    /** Whether to fill RadialDistribution::frameCounts. */
    bool byFrame = false;
};

/** A radial distribution function, summed over frames. Each system of a ragged batch counts as a frame. */
struct RadialDistribution {
    /** In nm. Bin k holds the distances from edges[k] up to, but not including, edges[k + 1]. */
    std::vector<double> edges;
    /** The ordered pairs in each bin. Two atoms that are both particles and sources count twice. */
    std::vector<int64_t> counts;
    /** counts / (the bin's volume * the sum over frames of their pairs / volume), which is 1 for an ideal gas. */
    std::vector<double> g;
    /** The running coordination number: the mean number of sources around a particle, up to each bin's upper edge. */
    std::vector<double> cumulative;
    /** The ordered pairs that a frame has at any distance, or all the systems of a ragged batch together. */
    int64_t numPairs = 0;
    /** Of each frame's box, in nm^3. For points in a plane, volumes are areas. */
    std::vector<double> volumes;
    /** Frames x bins counts, if the options ask for them. */
    std::vector<int64_t> frameCounts;
};

/** The settings of contacts. Two different groups are in contact in a frame if their atoms form a pair. */
struct ContactOptions {
    /** In nm. */
    double cutoff = 0.45;
    /** It must have groups. Those of particles and sources are numbers from 0 up to 2^28. */
    Selection selection;
    /** The pairs of groups that count towards Contacts::nativeFractions, such as the contacts of a folded structure. */
    std::vector<std::array<int, 2>> native;
    /** Whether to fill Contacts::framePairs and Contacts::frameOffsets. */
    bool byFrame = false;
};

/** The contacts of some frames, or systems of a ragged batch. A pair has its lower group first, and pairs ascend. */
struct Contacts {
    /** The groups that are in contact in any frame, and in how many frames they are. */
    std::vector<std::array<int, 2>> pairs;
    std::vector<int64_t> counts;
    /** If the options have native pairs, the fraction of them that each frame has. */
    std::vector<double> nativeFractions;
    /** If the options ask for them: frame f has the pairs from frameOffsets[f] up to frameOffsets[f + 1]. */
    std::vector<std::array<int, 2>> framePairs;
    std::vector<int64_t> frameOffsets;
};

/** The settings of hydrogen bonds. The default criterion is that of MDAnalysis. */
struct HydrogenBondOptions {
    /** Each is a heavy atom and one of its hydrogens. */
    std::vector<std::array<int, 2>> donors;
    std::vector<int> acceptors;
    /** The heavy atom and the acceptor must be closer than this, in nm. */
    double cutoff = 0.3;
    /** The angle at the hydrogen must be wider than this, in degrees from 0 up to 180. A straight bond has 180. */
    double angle = 150;
    /** An integer for every atom. Bonds whose heavy atom and acceptor are of one group are left out. */
    std::optional<std::vector<int>> groups;
};

/** The hydrogen bonds of some frames. */
struct HydrogenBonds {
    /** Heavy atom, hydrogen and acceptor. They ascend within a frame. */
    std::vector<std::array<int, 3>> bonds;
    /** Frame f has the bonds from frameOffsets[f] up to frameOffsets[f + 1]. */
    std::vector<int64_t> frameOffsets;
};

/**
 * Takes statistics of a Context's current positions, on its device and with no Force in its System. The Context keeps
 * the last settings of each kind for this object, so use one object for each set of settings that recurs.
 *
 * The calls throw OpenMMException as the Analyzer's of the same names do, or if the Context has no positions.
 */
class PairStatistics {
public:
    /** If `periodic`, pairs are taken in the Context's current box. A radial distribution needs that. */
    explicit PairStatistics(bool periodic) : periodic(periodic) {}

    RadialDistribution rdf(OpenMM::Context& context, const RdfOptions& options) const;
    Contacts contacts(OpenMM::Context& context, const ContactOptions& options) const;
    HydrogenBonds hydrogenBonds(OpenMM::Context& context, const HydrogenBondOptions& options) const;

private:
    bool periodic;
    std::shared_ptr<void> identity = std::make_shared<char>();
};

} // namespace DensityPlugin
