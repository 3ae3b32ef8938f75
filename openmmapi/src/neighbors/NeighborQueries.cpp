#include "NeighborQueries.h"
#include "NearestRow.h"
#include "analyzer/AnalyzerContext.h"
#include "geometry/Exclusions.h"
#include "openmmdensity/Analyzer.h"
#include "support/Require.h"

namespace DensityPlugin {

namespace {

auto tieSettings(const NeighborOptions& options) {
    return std::tie(options.cutoff, options.cutoffs, options.types, options.half, options.selection);
}

/** The same positions, which must not be a stack, as a frame whose results have no leading axis. */
Frames asSingleFrame(const Frames& frames) {
    Input(frames).requireSingleFrame();
    Frames frame = frames;
    frame.isStack = false;
    return frame;
}

} // namespace

template <class Kernel>
void ListQueries<Kernel>::configure(const NeighborOptions& newOptions, std::optional<int> newK, int numAtoms) {
    if (settings && settings->points.numAtoms == numAtoms && k == newK &&
        tieSettings(options) == tieSettings(newOptions))
        return;
    const auto newSettings = std::make_shared<const NeighborSettings>(newOptions, newK, numAtoms);
    kernel->configure(newSettings);
    settings = newSettings;
    options = newOptions;
    k = newK;
}

template <class Kernel>
void ListQueries<Kernel>::compute(const Input& input, const NeighborFields& fields, Results& results) {
    requireFloatType("the type of distances and vectors", fields.type);
    requirePairs(settings->points, input);
    if (k && !options.cutoff && options.cutoffs.empty() && !results.wantsDeviceArrays())
        refuseHopelessNearest(input, *settings, fields);
    kernel->computeNeighbors(input, fields, results);
}

template class ListQueries<CalcNeighborsKernel>;
template class ListQueries<CalcNearestKernel>;

NeighborList collectList(const NeighborFields& fields, const std::function<void(Results&)>& query) {
    if (fields.type != DataType::Float64)
        fail("a NeighborList holds float64 distances and vectors; pass Results to get float32 ones");
    NeighborList list;
    VectorResults results = list.asResults();
    query(results);
    return list;
}

void Analyzer::neighbors(const Frames& frames, const NeighborOptions& options, Results& results) {
    const Input input(frames);
    const auto lock = context->lock();
    auto& lists = queries->get<NeighborQueries>();
    lists.configure(options, std::nullopt, input.getNumAtoms());
    lists.compute(input, options.fields, results);
}

void Analyzer::nearest(const Frames& frames, int k, const NeighborOptions& options, Results& results) {
    const Input input(frames);
    const auto lock = context->lock();
    auto& lists = queries->get<NearestQueries>();
    lists.configure(options, k, input.getNumAtoms());
    lists.compute(input, options.fields, results);
}

NeighborList Analyzer::neighbors(const Frames& frame, const NeighborOptions& options) {
    return collectList(options.fields, [&](Results& results) { neighbors(asSingleFrame(frame), options, results); });
}

NeighborList Analyzer::nearest(const Frames& frame, int k, const NeighborOptions& options) {
    return collectList(options.fields, [&](Results& results) { nearest(asSingleFrame(frame), k, options, results); });
}

NeighborList Analyzer::neighbors(const Frames& frame, double cutoff, const Selection& selection, bool half,
                                 const NeighborFields& fields) {
    return neighbors(frame, {cutoff, {}, {}, half, selection, fields});
}

void Analyzer::neighbors(const Frames& frame, double cutoff, const Selection& selection, bool half,
                         const NeighborFields& fields, Results& results) {
    neighbors(asSingleFrame(frame), {cutoff, {}, {}, half, selection, fields}, results);
}

} // namespace DensityPlugin
