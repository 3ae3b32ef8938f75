#pragma once

#include "openmmdensity/Fingerprint.h"
#include "openmmdensity/Frames.h"
#include "openmmdensity/Grid.h"
#include "openmmdensity/Measure.h"
#include "openmmdensity/NeighborList.h"
#include "openmmdensity/PackedIndex.h"
#include "openmmdensity/Selection.h"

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
    std::vector<double> density(const Frames& frames, const Measure& measure = Measure::distanceProduct(),
                                const Selection& selection = {});
    void density(const Frames& frames, const Measure& measure, const Selection& selection, Results& results);
    /** Frames x points values. */
    void densityAt(const Frames& frames, const Measure& measure, const Selection& selection,
                   const std::vector<OpenMM::Vec3>& points, Results& results);
    /** Frames x grid values. */
    void densityOnGrid(const Frames& frames, const Measure& measure, const Selection& selection, const Grid& grid,
                       Results& results);

    /** The list of a single frame. As Results, arrays named like the members of NeighborList. */
    NeighborList neighbors(const Frames& frame, double cutoff, const Selection& selection = {}, bool half = false,
                           const NeighborFields& fields = {});
    void neighbors(const Frames& frame, double cutoff, const Selection& selection, bool half,
                   const NeighborFields& fields, Results& results);

    /** A range of the packed distances of a single frame, as the array "distances". */
    void distances(const Frames& frame, const PackedRange& range, Results& results);
    /** A range of (values[z] + values[y]) + values[x], as the array "sums". The values have the range's type. */
    void tripletSums(const void* values, int64_t numValues, const PackedRange& range, Results& results);
    /** Frames x length bytes, as the array "fingerprints". Boxes are ignored. */
    void fingerprints(const Frames& frames, const Selection& selection, const FingerprintFormat& format,
                      Results& results);

private:
    friend class FrameIndex;

    std::shared_ptr<AnalyzerContext> context;
    std::unique_ptr<QueryCache> queries;
};

} // namespace DensityPlugin
