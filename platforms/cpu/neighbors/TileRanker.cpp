#include "TileRanker.h"
#include "openmmdensity/Interrupt.h"
#include "support/Errors.h"
#include <algorithm>
#include <numeric>
#include <utility>

namespace DensityPlugin {

namespace {

/** Fewer rows than this are not worth a scan. A tile gives up scanning after so many that finish under an eighth. */
constexpr size_t FEWEST_SCANNED_ROWS = 4;
constexpr int MOST_POOR_SCANS = 3;
/** Searching for a row costs about as much as k and this many more columns of a scan. */
constexpr int64_t SPARE_ENTRIES = 100;
/** The cells in a scan's range hold up to about this many times the columns that are in it. */
constexpr int64_t CELL_EXCESS = 4;
/** A row with more candidates than this for each entry, and the spare ones, lies in a clump. It waits its turn. */
constexpr int64_t CANDIDATES_PER_ENTRY = 4;
/** A scan is tried on one row first if it has so many times the most candidates, and ends if that has so many. */
constexpr int64_t SUSPECT_COLUMNS = 16, HOPELESS_CANDIDATES = 4;
/** Up to this many candidates, comparing all with all in vectors is quicker than sorting. */
constexpr int MOST_COMPARED = 128;

/**
 * How much farther than one row's k-th neighbor the others are scanned. Among random points a volume's count varies by
 * its square root, in that row and in the others, and this leaves room for about three times that.
 */
double findMargin(int k) {
    return std::cbrt(1 + 4 / std::sqrt(k) + 2.0 / k);
}

} // namespace

void RankedTile::write(const HostList& list, const HostEntries& entries) const {
    const int64_t firstEntry = list.getFirstEntry(system);
    for (const Row* row = rows; row < rows + numRows; row++)
        __builtin_prefetch(row->offset);
    for (const Row* row = rows; row < rows + numRows; row++) {
        if (row + PREFETCHED_ROWS < rows + numRows)
            entries.prefetch(firstEntry + *row[PREFETCHED_ROWS].offset, list.settings.k);
        if (const int64_t length = row->offset[1] - row->offset[0]; length > 0)
            entries.copy(firstEntry + *row->offset, {row->entries, length, list.fields, entries.dimensions}, length);
    }
}

void TileRanker::rank(const NearestFrame& newFrame, int leaf) {
    frame = &newFrame;
    const NeighborSettings& settings = frame->list.settings;
    const TiledSystem& system = frame->system;
    if (std::exchange(searchedSystem, system.number) != system.number)
        search.emplace(settings, system.tiling, frame->traits);
    const CellList::Cell& tile = system.getTile(leaf);
    pending.resize(tile.end - tile.begin);
    std::iota(pending.begin(), pending.end(), tile.begin);
    system.prefetchLengths(tile);
    kept.push_back({system.number, arena.allocate<RankedTile::Row>(tile.end - tile.begin), 0});

    for (int numPoorScans = 0; !pending.empty();) {
        std::swap(pending[pending.size() / 2], pending.back());
        const int slot = pending.back();
        const double reach = searchRow(slot);
        pending.pop_back();
        const double range = std::min(reach * findMargin(settings.k), settings.cutoff);
        const size_t numRows = pending.size();
        if (numPoorScans < MOST_POOR_SCANS && numRows >= FEWEST_SCANNED_ROWS && range >= Limits::smallestLength &&
            range <= frame->longestScan && TileScan::canScan(system.tiling, range)) {
            scanRows(range, slot);
            numPoorScans += 8 * pending.size() > 7 * numRows ? 1 : 0;
        }
        frame->list.addEntries(std::exchange(numEntries, 0));
    }
}

int64_t TileRanker::reset() {
    kept.clear();
    arena.reset();
    search.reset();
    searchedSystem = -1;
    numEntries = 0;
    return scan.getCapacity();
}

HostEntries TileRanker::keepRow(int slot, int64_t length) {
    const HostList& list = frame->list;
    int64_t* offset = frame->system.getOffset(slot);
    offset[1] = length;
    numEntries += length;
    auto* memory = arena.allocate<std::byte>(length * static_cast<int64_t>(list.getEntryBytes()));
    RankedTile& tile = kept.back();
    tile.rows[tile.numRows++] = {offset, memory};
    return {memory, length, list.fields, list.getDimensions()};
}

double TileRanker::searchRow(int slot) {
    InterruptScope::check();
    const std::vector<NearestRow::Entry>& row = search->findRow(slot);
    const auto length = static_cast<int64_t>(row.size());
    const HostEntries entries = keepRow(slot, length);
    for (int64_t k = 0; k < length; k++)
        entries.write(k, row[k].atom, row[k].shift, row[k].vector);
    const NeighborSettings& settings = frame->list.settings;
    return length == settings.k ? row.back().distance : settings.cutoff;
}

int64_t TileRanker::getMostCandidates() const {
    return CANDIDATES_PER_ENTRY * frame->list.settings.k + SPARE_ENTRIES;
}

// That is so for rows far from their sources, since the margin of the range then covers most of those.
bool TileRanker::isTooWide(int numColumns, int searchedSlot) {
    if (numColumns < SUSPECT_COLUMNS * getMostCandidates())
        return false;
    int length = 0;
    scan.forEachRow(
        {searchedSlot}, [&](int room) { return growTo(labels, room); },
        [&](const ScannedRow& row) { length = row.length; });
    return length > HOPELESS_CANDIDATES * getMostCandidates();
}

void TileRanker::scanRows(double range, int searchedSlot) {
    const Tiling& tiling = frame->system.tiling;
    const Tiling::Side& rows = tiling.getRows();
    Bounds bounds = {rows.cells.getPosition(searchedSlot), rows.cells.getPosition(searchedSlot)};
    for (const int slot : pending)
        bounds.include(rows.cells.getPosition(slot));
    const int64_t mostColumns = static_cast<int64_t>(pending.size()) * (frame->list.settings.k + SPARE_ENTRIES);
    const int numColumns =
        scan.collect(tiling, bounds, range, nullptr, std::min(CELL_EXCESS * mostColumns, Limits::rowLength));
    if (numColumns < 0 || numColumns > mostColumns || isTooWide(numColumns, searchedSlot))
        return;
    images.resize(numColumns + 1);
    positions.resize(numColumns + 1);
    labels.resize(numColumns + PADDING);
    order.resize(numColumns);
    distances.resize(numColumns + PADDING);
    table = {images.data(), positions.data()};
    scan.labelWithImages(true, table.images);
    table.gatherPositions(tiling.getPositions(), numColumns);

    scanned.swap(pending);
    pending.clear();
    scan.forEachRow(
        scanned, [&](int /*room*/) { return labels.data(); },
        [&](const ScannedRow& row) {
            images[numColumns] = rows.images[row.slot];
            positions[numColumns] = tiling.getPositions()[rows.atoms[row.slot]];
            if (!rankRow(row, numColumns, range))
                pending.push_back(row.slot);
        });
}

bool TileRanker::rankRow(const ScannedRow& row, int origin, double range) {
    const NeighborSettings& settings = frame->list.settings;
    const bool hasAll = range == settings.cutoff;
    if ((!hasAll && row.length < settings.k) || row.length > getMostCandidates())
        return false;
    const Lattice& lattice = frame->system.tiling.getLattice();
    table.findSquares(lattice, origin, row.labels, row.length, distances.data());
    const int count = std::isinf(settings.cutoff)
                          ? row.length
                          : table.applyCutoffs(settings, origin, row.labels, row.length, distances.data());
    loops.takeRoots(distances.data(), count, distances.data());
    const int length = std::min(count, settings.k);
    orderDistances(count, length);
    if (!hasAll && (length < settings.k || !(distances[order[length - 1]] < range)))
        return false;
    std::transform(order.begin(), order.begin() + length, order.begin(), [&](int place) { return row.labels[place]; });
    table.writeRow(lattice, origin, order.data(), length, keepRow(row.slot, length), 0);
    return true;
}

// Candidates ascend by atom and then by shift, so their places break ties.
void TileRanker::orderDistances(int count, int length) {
    if (count <= MOST_COMPARED)
        return loops.orderNumbers(distances.data(), count, order.data());
    const auto precedes = [&](int a, int b) { return std::pair(distances[a], a) < std::pair(distances[b], b); };
    std::iota(order.begin(), order.begin() + count, 0);
    std::nth_element(order.begin(), order.begin() + length - 1, order.begin() + count, precedes);
    std::sort(order.begin(), order.begin() + length, precedes);
}

} // namespace DensityPlugin
