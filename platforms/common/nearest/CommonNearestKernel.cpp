// Lists of the k nearest.
//
// A pass builds cells for some radius, and finishes the rows that have k sources within it. The first radius comes from
// each system's mean density, and finishes nearly every row of a liquid. A second pass doubles it. Rows that are left
// then, or at once if any meets far too many sources, go through a tree. Rows of small systems are offered every
// source.

#include "neighbors/ListState.h"
#include "neighbors/NeighborsKernel.h"
#include "pairs/Tiles.h"
#include "runtime/DeviceKernel.h"
#include "support/Errors.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

#include "nearest.inc"

namespace {
constexpr const char* SMALLER_K = "use a smaller k, or list fewer particles in each call";
/** Up to this many pairs, or this many sources for a row, cells are not worth building. */
constexpr double MOST_NEAR_PAIRS_WITHOUT_CELLS = 1 << 20;
constexpr double MOST_NEAR_SOURCES_WITHOUT_CELLS = 128;
/** One warp takes as long to go through this many sources as the cells take to build, however few the rows are. */
constexpr int MOST_SOURCES_OF_A_WARP = 4096;
/** The first radius holds this many standard deviations more than k sources, if they lie at random. */
constexpr double SURPLUS_DEVIATIONS = 6;
/** A row has too many sources in reach if its cells hold this many times what the radius was meant to. */
constexpr double CROWDING = 16;
/** With a cutoff the rows may be far shorter than k, so they start with room for this many entries. */
constexpr int FIRST_ROOM = 256;
/** A pair costs about this many of the tiles' pairs. */
constexpr int64_t PAIR_COST = 16;
/** Buffers in global memory take no more than this, unless a single one does. */
constexpr int64_t MOST_BUFFER_BYTES = int64_t{1} << 26;
} // namespace

class CommonNearestKernel : public DeviceKernel<CalcNearestKernel> {
public:
    using DeviceKernel::DeviceKernel;

    void configure(std::shared_ptr<const NeighborSettings> settings) override {
        const DeviceScope scope(*device);
        state.configure(std::move(settings));
    }
    void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) override;

private:
    /** The entries that a row has room for at first. */
    int chooseRoom(const Input& input) const;
    void makeRoom(int newRoom, bool withCells);
    /** PASS_PARAMETERS, and the parameters that every kernel starts with. */
    Arguments describePass(bool isFirst);
    Arguments describeBatch();
    std::string getDefines() const { return points.getDefines() + defineIf(isLocal, "LOCAL_BUFFERS"); }
    Cleared clearCounters() { return {&counters.fit<PassCounters>(1), sizeof(PassCounters)}; }
    PassCounters readCounters(const Input& input);
    PassCounters searchCells(const Input& input, bool isFirst);
    void searchAllSources(const Input& input);
    /** Queues the kernels of sourceTree.cc, for the batch that was gathered last. The sorted sites end in sites[0]. */
    TreeLevels buildTree();
    void searchTree(const Input& input);
    /** Finishes every row. */
    void search(const Input& input);

    ListState state{*device};
    PairSearch& points = state.points;
    /** The k of this search, the entries in a warp's buffer, and the number of buffers. */
    int room = 0, capacity = 0, numWarps = 0;
    bool isLocal = false, keepsCells = false, hasFullRow = false;
    /** Those of the query that is under way. */
    Memory* offsets = nullptr;
    Buffer buffers{*device}, nearAtoms{*device}, nearCells{*device}, counters{*device}, nodes{*device};
    std::array<Buffer, 2> sites = {Buffer(*device), Buffer(*device)};
};

const KernelRegistration<CommonNearestKernel> nearestRegistration;

int CommonNearestKernel::chooseRoom(const Input& input) const {
    const NeighborSettings& settings = state.getSettings();
    if (std::isfinite(settings.cutoff))
        return std::min(settings.k, FIRST_ROOM);
    for (int64_t system = 0; system < input.getNumSystems(); system++)
        if (input.isPeriodic(system) && points.countSources(system) > 0)
            return settings.k;
    return std::min(settings.k, state.getMostSources() + 1);
}

void CommonNearestKernel::makeRoom(int newRoom, bool withCells) {
    room = newRoom;
    keepsCells = withCells;
    const int64_t entries = std::max<int64_t>(
        LOCAL_ENTRIES, std::min(2 * int64_t{room}, int64_t{room} + Limits::atoms) + device->getLanes());
    const int64_t numKept = int64_t{state.getNumRows()} * room;
    isLocal = device->getLanes() > 1 && entries <= LOCAL_ENTRIES;
    const int64_t affordable = isLocal ? NO_ATOM : MOST_BUFFER_BYTES / int64_t{sizeof(NearEntry)} / entries;
    numWarps = static_cast<int>(std::max<int64_t>(1, std::min<int64_t>(affordable, state.getNumRows())));
    const int64_t numBuffered = isLocal ? 0 : entries * numWarps;
    const double bytes = static_cast<double>(numKept) * sizeof(int) * (keepsCells ? 4 : 1) +
                         static_cast<double>(numBuffered) * sizeof(NearEntry);
    const auto held = static_cast<double>(nearAtoms.getBytes() + nearCells.getBytes() + buffers.getBytes());
    requireDeviceMemory(*device, bytes - held, describeList(static_cast<double>(numKept), true), SMALLER_K);
    capacity = static_cast<int>(entries);
    buffers.fit<NearEntry>(numBuffered);
    nearAtoms.fit<int>(numKept);
    nearCells.fit<int>(keepsCells ? 3 * numKept : 0);
    state.counts.fit<int64_t>(state.getNumRows());
}

Arguments CommonNearestKernel::describeBatch() {
    Gather& gather = points.gather;
    return Arguments(gather.positions, gather.geometries, gather.getGeometryStride(), points.spans,
                     points.getNumSystems());
}

Arguments CommonNearestKernel::describePass(bool isFirst) {
    return Arguments(state.describeRules(), room, isFirst, capacity, buffers, state.describeResultRows(), state.counts,
                     nearAtoms, keepsCells, nearCells, counters);
}

PassCounters CommonNearestKernel::readCounters(const Input& input) {
    // If this pass turns out to be the last, the offsets are ready with no further wait.
    state.scan.run(state.counts.get(), state.getNumRows(), *offsets);
    PassCounters counted{};
    device->download(counters.get(), 0, &counted, sizeof(counted));
    points.requireFinite(input, 0, points.getNumSystems(), 0);
    InterruptScope::check();
    hasFullRow = hasFullRow || counted.hasFullRow != 0;
    return counted;
}

PassCounters CommonNearestKernel::searchCells(const Input& input, bool isFirst) {
    const double expected = room + 1 + SURPLUS_DEVIATIONS * std::sqrt(room);
    const Reach reach(state.getSettings().cutoff, expected, isFirst ? 1 : 2);
    const auto mostWork = static_cast<int>(std::min<double>(CROWDING * expected * (isFirst ? 1 : 8), NO_ATOM));
    const auto launch = [&](bool takesManyImages) {
        device->launch({"nearest.cc", "searchCells", getDefines() + defineIf(takesManyImages, "MANY_IMAGES")},
                       int64_t{numWarps} * device->getLanes(), TILE_BLOCK, describeBatch(), points.systemOfPoint,
                       points.points, points.sorted, points.order, points.hasOneSet(), points.cellStarts,
                       points.metrics, points.layouts, state.getNumRows(), numWarps, mostWork, describePass(isFirst));
    };
    points.gather.queue(input, Use::Unwrapped, [&] {
        points.placeInCells(input, 0, static_cast<int>(input.getNumSystems()), reach, CellOrder::Any, 0,
                            clearCounters());
        launch(false);
    });
    const PassCounters counted = readCounters(input);
    if (counted.hasManyImages == 0)
        return counted;
    launch(true);
    return readCounters(input);
}

void CommonNearestKernel::searchAllSources(const Input& input) {
    counters.assign(std::vector<PassCounters>(1));
    points.gather.queue(input, Use::Unwrapped,
                        [&] { points.gatherOnly(input, 0, static_cast<int>(input.getNumSystems()), 0); });
    const int64_t perSlice =
        device->getPairsPerLaunch(false) / PAIR_COST / (int64_t{state.getMostSources()} + room) + 1;
    launchInSlices(*device, state.getNumRows(), perSlice, true, [&](int64_t first, int64_t end) {
        device->launch({"nearest.cc", "searchAllSources", getDefines()},
                       std::min<int64_t>(numWarps, end - first) * device->getLanes(), TILE_BLOCK, describeBatch(),
                       points.atoms, static_cast<int>(first), static_cast<int>(end), numWarps, describePass(true));
    });
    readCounters(input);
}

TreeLevels CommonNearestKernel::buildTree() {
    const int numSources = points.spans.back().firstSource;
    int numMerges = 0;
    for (int64_t length = 1; length < state.getMostSources(); length *= MERGED_RUNS)
        numMerges++;
    for (Buffer& buffer : sites)
        buffer.fit<TreeSite>(numSources);
    nodes.fit<TreeNode>(numSources / (TREE_FAN - 1) + MOST_LEVELS);
    device->launch({"sourceTree.cc", "placeSites", ""}, numSources, BLOCK, describeBatch(), points.atoms,
                   sites.at(numMerges % 2));
    for (int64_t length = 1; numMerges > 0; length *= MERGED_RUNS, numMerges--)
        device->launch({"sourceTree.cc", "mergeSites", ""}, numSources, BLOCK, points.spans, points.getNumSystems(),
                       static_cast<int>(length), sites.at(numMerges % 2), sites.at(1 - numMerges % 2));
    TreeLevels levels{};
    int firstChild = -1, numChildren = numSources;
    do {
        const auto numParents = static_cast<int>(divideUp(numChildren, TREE_FAN));
        device->launch({"sourceTree.cc", "surroundChildren", ""}, int64_t{numParents} * device->getLanes(), BLOCK,
                       sites[0], nodes, firstChild, numChildren);
        firstChild = levels.starts[levels.count++] = firstChild < 0 ? 0 : firstChild + numChildren;
        numChildren = numParents;
    } while (numChildren > TREE_FAN);
    return levels;
}

void CommonNearestKernel::searchTree(const Input& input) {
    TreeLevels levels{};
    for (const bool takesManyImages : {false, true}) {
        device->queueTogether([&] {
            points.gather.clear(clearCounters());
            levels = takesManyImages ? levels : buildTree();
            device->launch({"nearest.cc", "searchTree", getDefines() + defineIf(takesManyImages, "MANY_IMAGES")},
                           int64_t{numWarps} * device->getLanes(), TILE_BLOCK, describeBatch(), points.atoms, sites[0],
                           nodes, levels, state.getNumRows(), numWarps, describePass(false));
        });
        if (readCounters(input).hasTooFew == 0)
            return;
    }
}

void CommonNearestKernel::search(const Input& input) {
    hasFullRow = false;
    if (state.getMostSources() <= MOST_SOURCES_OF_A_WARP &&
        state.getNumPairs() <=
            std::max(MOST_NEAR_PAIRS_WITHOUT_CELLS, MOST_NEAR_SOURCES_WITHOUT_CELLS * state.getNumRows()))
        return searchAllSources(input);
    PassCounters counted = searchCells(input, true);
    if (counted.hasTooFew != 0 && counted.hasTooMany == 0)
        counted = searchCells(input, false);
    if (counted.hasTooFew != 0 || counted.hasTooMany != 0)
        searchTree(input);
}

void CommonNearestKernel::computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) {
    const DeviceScope scope(*device);
    const int numSystems = state.begin(input);
    ListOutput output(state, input, fields, results);
    if (numSystems == 0)
        return output.deliverEmpty();
    offsets = &output.getOffsets();
    const int k = state.getSettings().k;
    makeRoom(chooseRoom(input), fields.any());
    search(input);
    while (hasFullRow && room < k) {
        makeRoom(static_cast<int>(std::min(int64_t{k}, int64_t{room} * 4)), fields.any());
        search(input);
    }

    const int64_t numEntries = state.scan.getTotal();
    output.requireRoom(static_cast<double>(numEntries), false, SMALLER_K);
    output.allocate(numEntries);
    state.clearReport();
    device->launch({"nearest.cc", "writeNearest", getDefines()}, int64_t{state.getNumRows()} * room, BLOCK,
                   describeBatch(), points.atoms, state.getNumRows(), room, state.describeResultRows(), nearAtoms,
                   keepsCells, nearCells, output.getOffsets(), output.describeEntries());
    device->finish();
    output.deliver(numEntries);
}

} // namespace DensityPlugin
