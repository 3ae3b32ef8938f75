// Neighbor lists in two passes: one finds the length of each row, and one fills the arrays. While memory is plentiful
// the first keeps the rows that it finds, and the second has only to write them out. A Skin may stand in for the
// search of the first.

#include "CpuListKernel.h"
#include "Skin.h"
#include "support/KernelRegistry.h"
#include "support/Memory.h"
#include <map>
#include <numeric>

namespace DensityPlugin {

namespace {

constexpr int LIST_TILE_SIZE = 256;
/** Rows are kept in up to this share of the free memory, and only by tiles that try fewer than so many pairs. */
constexpr double KEPT_SHARE = 0.25;
constexpr double LARGEST_KEPT_TILE = 1 << 22;
/** Types get ranges of their own if the largest cutoff is so many times what all but this share of the atoms need. */
constexpr double LEAST_RANGE_RATIO = 1.5, RARE_SHARE = 0.1;
/** Float tells no shorter range from this part of the largest. */
constexpr double LEAST_RANGE_PART = 1e-6;

/**
 * A range for each type, such that no cutoff exceeds both of its types' ranges. The rarer type gets it. The result is
 * empty if the largest cutoff serves nearly as well for all.
 */
std::vector<double> findRangesOfTypes(const NeighborSettings& settings) {
    if (!settings.hasTypes())
        return {};
    const auto numTypes = static_cast<size_t>(settings.numTypes);
    std::vector<int> counts(numTypes);
    for (const int type : settings.types)
        counts[type]++;
    std::vector<double> ranges(numTypes);
    for (size_t a = 0; a < numTypes; a++)
        for (size_t b = 0; b < numTypes; b++) {
            double& range = ranges[counts[a] < counts[b] ? a : b];
            range = std::max(range, std::sqrt(settings.thresholds[a * numTypes + b]));
        }
    std::vector<int> order(numTypes);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](int a, int b) { return ranges[a] > ranges[b]; });
    const auto mostRare = static_cast<int64_t>(RARE_SHARE * settings.points.numAtoms);
    double common = 0;
    for (int64_t k = 0, numRare = 0; k < settings.numTypes && numRare <= mostRare; k++) {
        numRare += counts[order[k]];
        common = std::max(ranges[order[k]], LEAST_RANGE_PART * settings.cutoff);
    }
    for (double& range : ranges)
        range = std::max(range, common);
    return settings.cutoff > LEAST_RANGE_RATIO * common ? ranges : std::vector<double>();
}

ListFrame makeFrame(const HostList& list, const std::vector<double>& ranges, TiledSystem& system) {
    if (!ranges.empty())
        system.tiling.setOwnRanges([&ranges, &types = list.settings.types](int atom) { return ranges[types[atom]]; });
    PairJudge judge = list.makeJudge(system.number);
    const double cutoff = list.settings.cutoff;
    const bool hasImages = list.fields.any() || list.settings.hasTypes();
    const bool isScanned = TileScan::canScan(system.tiling, cutoff) &&
                           (!hasImages || system.tiling.listImages(system.team.workers, cutoff));
    return {list, system, std::move(judge), isScanned, hasImages};
}

void refuseHopelessSystem(const ListFrame& frame) {
    const HostSystem& host = frame.system.host;
    const auto numRows = static_cast<int64_t>(host.getParticles().size());
    const auto longestRow = static_cast<double>(host.getSources().size() * frame.judge.getNumImages());
    Search search;
    frame.list.refuseHopeless(numRows, static_cast<double>(numRows) * longestRow, [&](int64_t row, int64_t numTries) {
        const int i = host.getParticles()[row];
        return frame.judge.estimateRow(i, frame.system.tiling.findAtoms(i, search), host.getPositions(), numTries);
    });
}

} // namespace

class CpuNeighborsKernel : public CpuListKernel<CalcNeighborsKernel, TileLister> {
public:
    using CpuListKernel::CpuListKernel;

    void configure(std::shared_ptr<const NeighborSettings> newSettings) override {
        skin.emplace(workers, loops);
        rangesOfTypes = findRangesOfTypes(*newSettings);
        CpuListKernel::configure(std::move(newSettings));
    }

private:
    void makeRows(HostList& list) override;
    void countSystem(HostList& list, const ListFrame& frame);
    bool hasRoomToKeep();
    void noteUnkept(const TiledSystem& system, int leaf);
    void fillUnkeptTiles(const HostList& list, const HostEntries& entries);

    /** If there are any there is no skin, since that would be as wide as the largest cutoff. */
    std::vector<double> rangesOfTypes;
    std::optional<Skin> skin;
    std::mutex mutex;
    /** The bytes that the query may keep rows in, once it has enough of them to ask. */
    std::optional<double> room;
    /** For each system that has rows which were only counted, which those are. */
    std::map<int64_t, std::vector<bool>> unkept;
};

const KernelRegistration<CpuNeighborsKernel> neighborsRegistration;

void CpuNeighborsKernel::makeRows(HostList& list) {
    room.reset();
    unkept.clear();
    if (rangesOfTypes.empty() && skin->prepare(list, scheduler))
        skin->filter(list, tileWorkers);
    else
        scheduler.forEach(list, listSystems(list), list.settings.cutoff, LIST_TILE_SIZE,
                          [&](TiledSystem& system) { countSystem(list, makeFrame(list, rangesOfTypes, system)); });
    skin->noteList(list);
    fillUnkeptTiles(list, writeKeptTiles(list));
}

void CpuNeighborsKernel::countSystem(HostList& list, const ListFrame& frame) {
    // Estimating the size of the list takes too long for a small one, so it waits for a sign of a large one.
    // No thread starts on a large tile before the estimate has passed.
    std::atomic<bool> isEstimated = false;
    std::mutex estimating;
    frame.system.forEachTile([&](int leaf, int worker) {
        TileLister& lister = tileWorkers[worker];
        const bool isSmall = lister.start(frame, leaf) < LARGEST_KEPT_TILE;
        if ((!isSmall || list.getCountedBytes() > ALWAYS_AVAILABLE) && !isEstimated) {
            const std::lock_guard<std::mutex> lock(estimating);
            if (!isEstimated)
                refuseHopelessSystem(frame);
            isEstimated = true;
        }
        const bool isKept = isSmall && frame.isScanned && hasRoomToKeep();
        list.addEntries(isKept ? lister.keep() : lister.count());
        if (!isKept)
            noteUnkept(frame.system, leaf);
    });
}

bool CpuNeighborsKernel::hasRoomToKeep() {
    if (pool.getTakenBytes() < ALWAYS_AVAILABLE)
        return true;
    const std::lock_guard<std::mutex> lock(mutex);
    if (!room)
        room = KEPT_SHARE * getAvailableHostMemory();
    return pool.getTakenBytes() < *room;
}

void CpuNeighborsKernel::noteUnkept(const TiledSystem& system, int leaf) {
    const CellList& rows = system.tiling.getRows().cells;
    const std::lock_guard<std::mutex> lock(mutex);
    std::vector<bool>& isUnkept = unkept[system.number];
    isUnkept.resize(rows.size());
    for (int slot = rows.getLeaf(leaf).begin; slot < rows.getLeaf(leaf).end; slot++)
        isUnkept[rows.members[slot]] = true;
}

// The systems may be tiled differently this time. A tile with any row that was not kept writes all of its rows.
void CpuNeighborsKernel::fillUnkeptTiles(const HostList& list, const HostEntries& entries) {
    std::vector<int64_t> numbers;
    numbers.reserve(unkept.size());
    for (const auto& system : unkept)
        numbers.push_back(system.first);
    scheduler.forEach(list, numbers, list.settings.cutoff, LIST_TILE_SIZE, [&](TiledSystem& system) {
        const ListFrame frame = makeFrame(list, rangesOfTypes, system);
        const std::vector<bool>& isUnkept = unkept.at(system.number);
        const int* members = system.tiling.getRows().cells.members.data();
        system.forEachTile([&](int leaf, int worker) {
            const CellList::Cell& tile = system.getTile(leaf);
            if (std::any_of(members + tile.begin, members + tile.end, [&](int row) { return isUnkept[row]; })) {
                tileWorkers[worker].start(frame, leaf);
                tileWorkers[worker].fill(entries);
            }
        });
    });
}

} // namespace DensityPlugin
