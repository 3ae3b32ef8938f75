#include "PackedQueries.h"
#include "analyzer/AnalyzerContext.h"
#include "openmmdensity/Analyzer.h"
#include "support/Memory.h"
#include "support/Require.h"

namespace DensityPlugin {

namespace {

PackedRange resolve(PackedRange range, int64_t total) {
    requireFloatType("dtype", range.type);
    if (range.start < 0 || range.start > total)
        fail("start must lie between 0 and the ", total, " packed entries, got ", range.start);
    range.count = range.count.value_or(total - range.start);
    if (*range.count < 0 || *range.count > total - range.start)
        fail("count must lie between 0 and the ", total - range.start, " entries from start on, got ", *range.count);
    return range;
}

} // namespace

void PackedQueries::configure(const Indices& particles, const Indices& sources, int numAtoms) {
    if (points && points->numAtoms == numAtoms && configured.particles == particles && configured.sources == sources)
        return;
    Selection selection;
    selection.particles = particles;
    selection.sources = sources;
    const auto newPoints = std::make_shared<const PointSet>(selection, numAtoms);
    kernel->setPoints(newPoints);
    points = newPoints;
    configured = std::move(selection);
}

void PackedQueries::computeDistances(const Input& input, const Selection& selection, const PackedRange& range,
                                     Results& results) {
    input.requireSingleFrame();
    input.requireEqualSystems();
    if (selection.groups)
        fail("distances takes no groups, since it gives every pair");
    configure(selection.particles, selection.sources, input.getNumAtoms());
    const auto numRows = static_cast<int64_t>(points->particles.size());
    if (!selection.sources)
        return kernel->computeDistances(input, resolve(range, countPairs(numRows)), results);
    std::vector<int64_t> shape = {numRows, static_cast<int64_t>(points->sources.size())};
    const PackedRange resolved = resolve(range, shape[0] * shape[1]);
    if (range.start != 0 || range.count)
        shape = {*resolved.count};
    kernel->computeRectangle(input, resolved, shape, results);
}

void PackedQueries::computeFingerprints(const Input& input, const Selection& selection, const FingerprintFormat& format,
                                        Results& results) {
    requirePositive("resolution", format.resolution);
    input.requireEqualSystems();
    configure(selection.particles, std::nullopt, input.getNumAtoms());
    auto pairs = chooseFingerprintPairs(static_cast<int>(points->particles.size()), format.length);
    for (auto& pair : pairs)
        pair = {points->particles[pair[0]], points->particles[pair[1]]};
    const ArraySpec spec = {"fingerprints", DataType::UInt8, input.stackShape({format.length})};
    requireHostMemory(spec.getBytes() * (1 + sizeof(uint16_t)), "making the fingerprints", Remedy::frames);
    auto* bytes = static_cast<uint8_t*>(allocateArray(results, spec, Remedy::frames));
    std::vector<uint16_t> steps(static_cast<size_t>(spec.getBytes()));
    kernel->quantizeDistances(input.withoutBox(), pairs, format.resolution, steps.data());
    for (size_t k = 0; k < steps.size(); k++) {
        if (steps[k] > std::numeric_limits<uint8_t>::max()) {
            const auto [i, j] = pairs[k % format.length];
            fail("particles ", i, " and ", j, input.describeFrame(static_cast<int64_t>(k / format.length)),
                 " are farther apart than a fingerprint's 255 steps of ", format.resolution,
                 " nm; use a coarser resolution, or make the molecule whole");
        }
        bytes[k] = static_cast<uint8_t>(steps[k]);
    }
}

void PackedQueries::computeTripletSums(const void* values, int64_t numValues, const PackedRange& range,
                                       Results& results) {
    const PackedRange resolved = resolve(range, countTriplets(numValues));
    kernel->computeTripletSums(values, static_cast<int>(numValues), resolved, results);
}

void Analyzer::distances(const Frames& frame, const Selection& selection, const PackedRange& range, Results& results) {
    const auto lock = context->lock();
    queries->get<PackedQueries>().computeDistances(Input(frame), selection, range, results);
}

void Analyzer::distances(const Frames& frame, const PackedRange& range, Results& results) {
    distances(frame, {}, range, results);
}

void Analyzer::tripletSums(const void* values, int64_t numValues, const PackedRange& range, Results& results) {
    const auto lock = context->lock();
    queries->get<PackedQueries>().computeTripletSums(values, numValues, range, results);
}

void Analyzer::fingerprints(const Frames& frames, const Selection& selection, const FingerprintFormat& format,
                            Results& results) {
    const auto lock = context->lock();
    queries->get<PackedQueries>().computeFingerprints(Input(frames), selection, format, results);
}

} // namespace DensityPlugin
