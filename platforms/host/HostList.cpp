#include "HostList.h"
#include "HostResults.h"
#include <numeric>
#include <utility>

namespace DensityPlugin {

namespace {
/** Rows that are kept until the arrays exist use memory up, so it is looked at again whenever the list grows by this.
 */
constexpr double GROWTH_BETWEEN_CHECKS = 1.125;
constexpr int64_t ROWS_PER_BLOCK = 4096;
} // namespace

HostList::HostList(const Input& input, const NeighborSettings& settings, const HostGather& gatherer,
                   std::vector<Vec3>& positions, const NeighborFields& fields, Results& results)
    : HostBatch(input, settings.points, gatherer, positions), settings(settings), fields(fields), results(results),
      numRows(static_cast<int64_t>(settings.points.particles.size())),
      entryBytes(countEntryBytes(1, fields, input.getDimensions())) {
    const auto allocate = [&](const char* name, const std::vector<int64_t>& shape) {
        return static_cast<int64_t*>(allocateOnHost(results, {name, DataType::Int64, shape}, Remedy::neighbors));
    };
    offsets = allocate("offsets", input.stackShape({numRows + 1}));
    if (isStack) {
        frameOffsets = allocate("frameOffsets", {input.getNumFrames() + 1});
        std::fill_n(frameOffsets, input.getNumFrames() + 1, 0);
    }
    affordable = ALWAYS_AVAILABLE / entryBytes;
}

void HostList::open(int64_t number, HostSystem& system) const {
    HostBatch::open(number, system);
    system.offsets = isStack ? offsets + number * (numRows + 1) : offsets;
    system.rows = nullptr;
    if (ragged && ragged->rows.empty())
        system.offsets += ragged->firstParticles[number];
    else if (ragged)
        system.rows = ragged->rows.data() + ragged->firstParticles[number];
}

PairJudge HostList::makeJudge(int64_t number) const {
    const Lattice& lattice = input.getLattice(number);
    try {
        return {settings, lattice};
    } catch (const OpenMM::OpenMMException& error) {
        const std::string place = input.describeFrame(number);
        fail(place.empty() ? "" : place.substr(1) + ", ", error.what());
    }
}

void HostList::refuseHopeless(int64_t systemRows, double mostEntries, const RowEstimator& estimateRow) const {
    refuseHopelessList(systemRows, mostEntries, fields, input.getDimensions(), estimateRow);
}

void HostList::addEntries(int64_t count) {
    const auto total = static_cast<double>(numCounted += count);
    if (total <= affordable)
        return;
    const char* remedy = getNumSystems() > 1 ? Remedy::frames : settings.k > 0 ? NEAREST_REMEDY : Remedy::neighbors;
    requireHostMemory(total * entryBytes, describeList(total, true) + " or more", remedy);
    affordable = total * GROWTH_BETWEEN_CHECKS;
}

// Blocks of rows are summed, then the blocks' starts are found, and then each block adds up its own lengths again.
HostEntries HostList::allocateEntries(const ForEach& forEach) {
    const int64_t blocksPerFrame = numRows / ROWS_PER_BLOCK + 1;
    std::vector<int64_t> starts(input.getNumFrames() * blocksPerFrame);
    const auto forEachBlock = [&](auto&& visit) {
        forEach(static_cast<int64_t>(starts.size()), [&](int64_t block) {
            const int64_t firstRow = block % blocksPerFrame * ROWS_PER_BLOCK;
            int64_t* lengths = offsets + block / blocksPerFrame * (numRows + 1) + 1 + firstRow;
            visit(starts[block], lengths, lengths + std::min(ROWS_PER_BLOCK, numRows - firstRow));
        });
    };
    forEachBlock([](int64_t& sum, int64_t* first, int64_t* end) { sum = std::accumulate(first, end, int64_t{0}); });
    int64_t numEntries = 0;
    for (int64_t frame = 0; frame < input.getNumFrames(); frame++) {
        int64_t inFrame = offsets[frame * (numRows + 1)] = 0;
        for (int64_t block = frame * blocksPerFrame; block < (frame + 1) * blocksPerFrame; block++)
            inFrame += std::exchange(starts[block], inFrame);
        numEntries += inFrame;
        if (isStack)
            frameOffsets[frame + 1] = numEntries;
    }
    forEachBlock([](int64_t start, int64_t* first, int64_t* end) {
        std::inclusive_scan(first, end, first, std::plus(), start);
    });
    return {results, numEntries, fields, input.getDimensions()};
}

} // namespace DensityPlugin
