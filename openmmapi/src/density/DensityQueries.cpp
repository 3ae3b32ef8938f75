#include "DensityQueries.h"
#include "support/Errors.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

/** A grid without a kernel of its own is computed as this many separate points at a time. */
constexpr int64_t POINTS_PER_PIECE = 1 << 18;

void requireGrid(const Grid& grid) {
    requireFloatType("a grid's dtype", grid.type);
    double numPoints = 1;
    for (int k = 0; k < 3; k++) {
        requirePositive("spacing", grid.spacing[k]);
        if (grid.shape[k] < 0 || grid.shape[k] > Limits::gridPoints)
            fail("a grid's shape must lie between 0 and the limit of ", Limits::gridPoints, ", got ", grid.shape[k]);
        const auto extent = static_cast<double>(grid.shape[k]);
        if (!(std::abs(grid.origin[k]) + extent * grid.spacing[k] <= Limits::largestLength))
            fail("a grid's origin must be finite, got ", grid.origin);
        numPoints *= extent;
    }
    if (numPoints > Limits::gridPoints)
        fail("the grid has ", numPoints, " points, and the limit is ", Limits::gridPoints,
             "; use a wider spacing or a smaller region");
}

void requireSingleFrame(const Input& input) {
    if (input.getNumFrames() != 1)
        fail("positions must be a single frame here, got ", input.getNumFrames());
}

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

bool DensityQueries::configure(const Measure& measure, const Selection& newSelection, int numAtoms) {
    if (settings && settings->points.numAtoms == numAtoms && settings->measure == measure && selection == newSelection)
        return false;
    const auto newSettings = std::make_shared<const DensitySettings>(measure, newSelection, numAtoms);
    kernel->configure(newSettings);
    settings = newSettings;
    probeSettings = nullptr;
    selection = newSelection;
    return true;
}

void DensityQueries::prepareProbes(int count) {
    if (probeSettings && static_cast<int>(probeSettings->points.particles.size()) == count)
        return;
    probeSettings = std::make_shared<const DensitySettings>(settings->withProbes(count));
    probeKernel->configure(probeSettings);
}

void DensityQueries::computeAt(const Input& input, const std::vector<Vec3>& points, Results& results) {
    const Input probed = input.withProbes(points);
    prepareProbes(static_cast<int>(points.size()));
    probeKernel->computeValues(probed, results);
}

void DensityQueries::computeOnGrid(const Input& input, const Grid& grid, Results& results) {
    requireGrid(grid);
    const ArraySpec spec = {"values", grid.type, input.stackShape({grid.shape.begin(), grid.shape.end()})};
    auto* values = static_cast<char*>(allocateOnHost(results, spec, Remedy::frames));
    for (int64_t frame = 0; frame < input.getNumFrames() && grid.getNumPoints() > 0; frame++) {
        Frames storage;
        const Input single = input.selectFrame(frame, storage);
        void* map = values + frame * grid.getNumPoints() * sizeOf(grid.type);
        prepareProbes(0);
        if (!probeKernel->computeGrid(single, grid, map))
            computeGridByPoints(single, grid, map);
    }
}

void DensityQueries::computeGridByPoints(const Input& frame, const Grid& grid, void* values) {
    std::vector<Vec3> points;
    std::vector<double> piece;
    for (int64_t first = 0; first < grid.getNumPoints(); first += POINTS_PER_PIECE) {
        points.resize(std::min(POINTS_PER_PIECE, grid.getNumPoints() - first));
        for (size_t k = 0; k < points.size(); k++) {
            int64_t rest = first + static_cast<int64_t>(k);
            for (int axis = 2; axis >= 0; rest /= grid.shape[axis--])
                points[k][axis] = grid.origin[axis] + grid.spacing[axis] * static_cast<double>(rest % grid.shape[axis]);
        }
        computeAt(frame, points, VectorResults().bind("values", piece));
        for (size_t k = 0; k < points.size(); k++) {
            const double value = grid.offset + grid.scale * piece[k];
            if (grid.type == DataType::Float32)
                static_cast<float*>(values)[first + k] = static_cast<float>(value);
            else
                static_cast<double*>(values)[first + k] = value;
        }
    }
}

void NeighborQueries::configure(double cutoff, bool half, const Selection& newSelection, int numAtoms) {
    if (settings && settings->points.numAtoms == numAtoms && settings->cutoff == cutoff && settings->half == half &&
        selection == newSelection)
        return;
    const auto newSettings = std::make_shared<const NeighborSettings>(cutoff, half, newSelection, numAtoms);
    kernel->configure(newSettings);
    settings = newSettings;
    selection = newSelection;
}

void NeighborQueries::compute(const Input& input, const NeighborFields& fields, Results& results) {
    requireSingleFrame(input);
    kernel->computeNeighbors(input, fields, results);
}

void PackedQueries::configure(const Selection& selection, int numAtoms) {
    if (points && points->numAtoms == numAtoms && particles == selection.particles)
        return;
    Selection onlyParticles;
    onlyParticles.particles = selection.particles;
    const auto newPoints = std::make_shared<const PointSet>(onlyParticles, numAtoms);
    kernel->setPoints(newPoints);
    points = newPoints;
    particles = selection.particles;
}

void PackedQueries::computeDistances(const Input& input, const Selection& selection, const PackedRange& range,
                                     Results& results) {
    requireSingleFrame(input);
    configure(selection, input.getNumAtoms());
    kernel->computeDistances(input, resolve(range, countPairs(static_cast<int64_t>(points->particles.size()))),
                             results);
}

void PackedQueries::computeFingerprints(const Input& input, const Selection& selection, const FingerprintFormat& format,
                                        Results& results) {
    requirePositive("resolution", format.resolution);
    configure(selection, input.getNumAtoms());
    auto pairs = chooseFingerprintPairs(static_cast<int>(points->particles.size()), format.length);
    for (auto& pair : pairs)
        pair = {points->particles[pair[0]], points->particles[pair[1]]};
    const ArraySpec spec = {"fingerprints", DataType::UInt8, input.stackShape({format.length})};
    requireHostMemory(spec.getBytes() * (1 + sizeof(uint16_t)), "making the fingerprints", Remedy::frames);
    auto* bytes = static_cast<uint8_t*>(allocateOnHost(results, spec, Remedy::frames));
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

} // namespace DensityPlugin
