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
    : settings(settings), fields(fields), input(input), gatherer(gatherer), positions(positions), results(results),
      isStack(!input.stackShape({}).empty()), hasOneSet(settings.points.hasOneSet()),
      numRows(static_cast<int64_t>(settings.points.particles.size())),
      entryBytes(countEntryBytes(1, fields, input.getDimensions())) {
    if (!isStack)
        positions.resize(input.getNumAtoms());
    if (input.isRagged())
        ragged.emplace(settings.points, input.getFrames().systems);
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

int64_t HostList::countRows(int64_t number) const {
    return ragged ? ragged->firstParticles[number + 1] - ragged->firstParticles[number] : numRows;
}

int64_t HostList::countPoints(int64_t number) const {
    const auto numSources = static_cast<int64_t>(settings.points.sources.size());
    return countRows(number) + (ragged ? ragged->firstSources[number + 1] - ragged->firstSources[number] : numSources);
}

void HostList::open(int64_t number, HostSystem& system) const {
    system.lattice = &input.getLattice(number);
    system.positions = isStack ? &system.ownPositions : &positions;
    if (isStack)
        gatherer.gather(input, number, system.ownPositions);
    system.offsets = isStack ? offsets + number * (numRows + 1) : offsets;
    system.rows = nullptr;
    system.particles = &settings.points.particles;
    system.sources = &settings.points.sources;
    if (ragged) {
        const int first = ragged->firstParticles[number];
        system.ownParticles.assign(ragged->particles.begin() + first,
                                   ragged->particles.begin() + ragged->firstParticles[number + 1]);
        system.ownSources.assign(ragged->sources.begin() + ragged->firstSources[number],
                                 ragged->sources.begin() + ragged->firstSources[number + 1]);
        system.particles = &system.ownParticles;
        system.sources = &system.ownSources;
        if (ragged->rows.empty())
            system.offsets += first;
        else
            system.rows = ragged->rows.data() + first;
    }
    if (hasOneSet)
        system.sources = system.particles;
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

void HostList::refuseHopeless(int64_t systemRows, double mostEntries,
                              const std::function<int64_t(int64_t row)>& countRow) const {
    refuseHopelessList(systemRows, mostEntries, fields, input.getDimensions(), countRow);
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
