#pragma once

#include "openmmdensity/Fingerprint.h"
#include "openmmdensity/Frames.h"
#include "openmmdensity/Grid.h"
#include "openmmdensity/Measure.h"
#include "openmmdensity/NeighborList.h"
#include "openmmdensity/PackedIndex.h"
#include "openmmdensity/PairStatistics.h"
#include "openmmdensity/Selection.h"

namespace OpenMM {
class ContextImpl;
}

namespace DensityPlugin {

class AnalyzerContext;
class QueryCache;

/**
 * Runs the Forces' kernels on plain arrays, with no System. It is reusable at any size, and calls from several threads
 * take turns. Bad input throws OpenMMException and leaves it usable.
 */
class Analyzer {
public:
    /** Takes a platform's name and its OpenMM properties. An empty name picks the fastest platform that works. */
    explicit Analyzer(const std::string& platform = "", const std::map<std::string, std::string>& properties = {});
    ~Analyzer();
    Analyzer(const Analyzer&) = delete;
    Analyzer& operator=(const Analyzer&) = delete;

    std::string getPlatformName() const;
    /** The value in use of every property of the platform. */
    std::map<std::string, std::string> getProperties() const;

    /** Frames x particles values. As Results, the array "values". */
    std::vector<double> density(const Frames& frames, const Measure& measure = Measure(),
                                const Selection& selection = {});
    void density(const Frames& frames, const Measure& measure, const Selection& selection, Results& results);
    /** Frames x points values. */
    void densityAt(const Frames& frames, const Measure& measure, const Selection& selection,
                   const std::vector<OpenMM::Vec3>& points, Results& results);
    /** Frames x grid values. */
    void densityOnGrid(const Frames& frames, const Measure& measure, const Selection& selection, const Grid& grid,
                       Results& results);

    /**
     * Lists, for each particle, every image of a source that is closer than the cutoff.
     *
     * The Results are "offsets" (int64, particles + 1), "indices" (int32, entries), and as the fields ask "distances"
     * (entries), "vectors" and "shifts" (int32; both entries x dimensions). A ragged batch gives one such list, whose
     * indices count through all its atoms. In a stack the frames' entries lie end to end: "offsets" is frames x
     * (particles + 1), with each frame's starting at 0, and "frameOffsets" (int64, frames + 1) says where each frame's
     * entries start. "frameOffsets" is always in host memory.
     */
    void neighbors(const Frames& frames, const NeighborOptions& options, Results& results);
    /** The list of a single frame or a ragged batch. */
    NeighborList neighbors(const Frames& frame, const NeighborOptions& options);
    NeighborList neighbors(const Frames& frame, double cutoff, const Selection& selection = {}, bool half = false,
                           const NeighborFields& fields = {});
    void neighbors(const Frames& frame, double cutoff, const Selection& selection, bool half,
                   const NeighborFields& fields, Results& results);
    /**
     * Lists each particle's k nearest sources, by distance, then index, then shift. Periodic images count, a particle's
     * own too. A row is short only if there are too few, within the options' cutoff if they have one. The Results are
     * those of neighbors(). Fails if k < 1 or the options ask for a half list.
     */
    void nearest(const Frames& frames, int k, const NeighborOptions& options, Results& results);
    NeighborList nearest(const Frames& frame, int k, const NeighborOptions& options = {});
    /** The array "edgeIndex" (int64, 2 x entries) of a list on this GPU: each entry's particle, then its source. */
    void edgeIndex(const DeviceList& list, Results& results);
    /**
     * The array "padded" (int32, particles x width) of a list on this GPU: its rows, filled up with -1. The width is by
     * default that of the longest row, and a smaller one fails.
     */
    void padded(const DeviceList& list, std::optional<int64_t> width, Results& results);

    /** A range of the packed distances of a single frame, as the array "distances". */
    void distances(const Frames& frame, const PackedRange& range, Results& results);
    /**
     * The same for the selection's particles. If it has sources, the result is the rectangle of particles x sources
     * instead, or with a start or a count, that range of it in row-major order. Distances are to the nearest image.
     */
    void distances(const Frames& frame, const Selection& selection, const PackedRange& range, Results& results);
    /** A range of (values[z] + values[y]) + values[x], as the array "sums". The values have the range's type. */
    void tripletSums(const void* values, int64_t numValues, const PackedRange& range, Results& results);
    /** Frames x length bytes, as the array "fingerprints". Boxes are ignored. */
    void fingerprints(const Frames& frames, const Selection& selection, const FingerprintFormat& format,
                      Results& results);

    /** Summed over frames. Fails without a box, if the cutoff is beyond half of it, or if a selection is empty. */
    RadialDistribution rdf(const Frames& frames, const RdfOptions& options);
    /** Fails if there are no groups, one of them is negative, or a selection is empty. */
    Contacts contacts(const Frames& frames, const ContactOptions& options);
    /**
     * Fails if there are no donors or no acceptors. As Results, the arrays "bonds" (int32, bonds x 3) and
     * "frameOffsets" (int64, frames + 1), in host memory.
     */
    HydrogenBonds hydrogenBonds(const Frames& frames, const HydrogenBondOptions& options);
    void hydrogenBonds(const Frames& frames, const HydrogenBondOptions& options, Results& results);

private:
    friend class Electrostatics;
    friend class FrameIndex;
    friend class GridAverage;
    friend class Sampler;

    /** Works on the device of a live Context, beside it. It must be closed before that Context is. */
    explicit Analyzer(OpenMM::ContextImpl& original);
    /** Waits for the call that is under way, if any, and releases the device. Later calls fail. */
    void close();

    std::shared_ptr<AnalyzerContext> context;
    std::unique_ptr<QueryCache> queries;
};

} // namespace DensityPlugin
