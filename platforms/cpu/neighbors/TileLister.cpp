#include "TileLister.h"
#include "openmmdensity/Interrupt.h"
#include "support/Memory.h"
#include <algorithm>
#include <numeric>

namespace DensityPlugin {

namespace {

/** The pairs that are judged between two looks for an interrupt. */
constexpr size_t PAIRS_PER_CHECK = 100'000;

void writeRow(const ImageTable& table, const Lattice& lattice, const KeptTile::Row& row, const HostEntries& entries,
              int64_t firstEntry) {
    if (table.images == nullptr)
        std::copy_n(row.labels, row.length, entries.indices + firstEntry + *row.offset);
    else
        table.writeRow(lattice, row.origin, row.labels, row.length, entries, firstEntry + *row.offset);
}

} // namespace

void KeptTile::write(const HostList& list, const HostEntries& entries) const {
    const Lattice& lattice = list.getLattice(system);
    const int64_t firstEntry = list.getFirstEntry(system);
    for (int k = 0; k < numRows; k++)
        __builtin_prefetch(rows[k].offset);
    table.prefetch(tableSize, entries);
    for (int k = 0; k < numRows; k++) {
        if (const int later = k + PREFETCHED_ROWS; later < numRows)
            entries.prefetch(firstEntry + *rows[later].offset, rows[later].length);
        writeRow(table, lattice, rows[k], entries, firstEntry);
    }
}

double TileLister::start(const ListFrame& newFrame, int leaf) {
    frame = &newFrame;
    const NeighborSettings& settings = frame->list.settings;
    const Tiling& tiling = frame->system.tiling;
    const CellList::Cell& tile = frame->system.getTile(leaf);
    slots.resize(tile.end - tile.begin);
    std::iota(slots.begin(), slots.end(), tile.begin);
    const auto numRows = static_cast<double>(slots.size());
    if (!frame->isScanned)
        return numRows * tiling.getColumns().cells.size() * static_cast<double>(frame->judge.getNumImages());
    frame->system.prefetchLengths(tile);
    const char* inBothSets = settings.half ? settings.inBothSets.data() : nullptr;
    const double range = tiling.hasOwnRanges() ? tiling.getReach(tile) : settings.cutoff;
    numColumns = scan.collect(tiling, tile.bounds, range, inBothSets, Limits::rowLength);
    if (numColumns < 0)
        fail("particle ", tiling.getRows().atoms[tile.begin], " has about as many neighbors as the limit of ",
             Limits::rowLength, "; ", Remedy::neighbors);
    return numRows * numColumns;
}

int64_t TileLister::reset() {
    kept.clear();
    arena.reset();
    return std::max(scan.getCapacity(), static_cast<int64_t>(candidates.capacity()));
}

void TileLister::label(bool isSorted, bool isKept) {
    table = {};
    if (!frame->hasImages)
        return scan.labelWithAtoms(isSorted);
    const int size = numColumns + static_cast<int>(slots.size());
    const NeighborFields& fields = frame->list.fields;
    const bool keepsPositions = isKept && (fields.distances || fields.vectors);
    table.images = isKept ? arena.allocate<Image>(size) : growTo(spareImages, size);
    table.positions = keepsPositions ? arena.allocate<Vec3>(size) : growTo(sparePositions, size);
    scan.labelWithImages(isSorted, table.images);
    const Tiling& tiling = frame->system.tiling;
    std::copy_n(tiling.getRows().images.begin() + slots.front(), slots.size(), table.images + numColumns);
    table.gatherPositions(tiling.getPositions(), size);
}

int TileLister::checkImages(const ScannedRow& row) {
    const int origin = getOrigin(row.slot);
    table.findSquares(frame->system.tiling.getLattice(), origin, row.labels, row.length, growTo(squares, row.length));
    return table.applyCutoffs(frame->list.settings, origin, row.labels, row.length, squares.data());
}

// An atom that lies near the row as it was given has no other image in range, which spares it the judge.
int TileLister::checkAtoms(const ScannedRow& row) {
    constexpr double NEAR = 1.1;
    const NeighborSettings& settings = frame->list.settings;
    const Tiling& tiling = frame->system.tiling;
    const std::vector<Vec3>& positions = tiling.getPositions();
    const int i = tiling.getRows().atoms[row.slot];
    const double near = tiling.getLattice().hasSingleImage(NEAR * settings.cutoff) ? NEAR * settings.threshold : 0;
    candidates.assign(row.labels, row.labels + row.length);
    sortCandidates();
    int length = 0;
    for (const int j : candidates) {
        const Vec3 delta = positions[j] - positions[i];
        if (const double square = delta.dot(delta); square < near && j != i) {
            row.labels[length] = j;
            length += square < settings.threshold ? 1 : 0;
        } else {
            frame->judge.forEachImage(i, j, positions[i], positions[j],
                                      [&](const Vec3&, const Vec3&) { row.labels[length++] = j; });
        }
    }
    return length;
}

void TileLister::sortCandidates() {
    if (!std::is_sorted(candidates.begin(), candidates.end()))
        std::sort(candidates.begin(), candidates.end());
    candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
}

template <class Visit>
void TileLister::judgeRow(int slot, Visit&& visit) {
    InterruptScope::check();
    candidates = frame->system.tiling.findAtoms(frame->system.tiling.getRows().atoms[slot], search);
    sortCandidates();
    const std::vector<Vec3>& positions = frame->system.tiling.getPositions();
    const int i = frame->system.tiling.getRows().atoms[slot];
    size_t work = 0;
    for (const int j : candidates) {
        frame->judge.forEachImage(i, j, positions[i], positions[j],
                                  [&](const Vec3& shift, const Vec3& vector) { visit(j, shift, vector); });
        if ((work += frame->judge.getNumImages()) > PAIRS_PER_CHECK) {
            InterruptScope::check();
            work = 0;
        }
    }
}

template <class Visit>
void TileLister::forEachScannedRow(bool isKept, Visit&& visit) {
    const bool hasTypes = frame->list.settings.hasTypes();
    scan.forEachRow(
        slots, [&](int room) { return isKept ? arena.reserve<int>(room) : growTo(spareLabels, room); },
        [&](const ScannedRow& row) {
            int length = row.length;
            if (hasTypes || !row.isCertain)
                length = frame->hasImages ? checkImages(row) : checkAtoms(row);
            if (isKept)
                arena.commit<int>(length);
            visit(row.slot, row.labels, length);
        });
}

int64_t TileLister::count() {
    int64_t total = 0;
    const auto setLength = [&](int slot, const int* /*labels*/, int64_t length) {
        frame->system.getOffset(slot)[1] = length;
        total += length;
    };
    if (frame->isScanned) {
        label(false, false);
        forEachScannedRow(false, setLength);
        return total;
    }
    for (const int slot : slots) {
        int64_t length = 0;
        judgeRow(slot, [&](int, const Vec3&, const Vec3&) { length++; });
        setLength(slot, nullptr, length);
    }
    return total;
}

int64_t TileLister::keep() {
    label(true, true);
    auto* rows = arena.allocate<KeptTile::Row>(static_cast<int64_t>(slots.size()));
    kept.push_back({frame->system.number, table, rows, static_cast<int>(slots.size()),
                    numColumns + static_cast<int>(slots.size())});
    int64_t total = 0;
    forEachScannedRow(true, [&](int slot, const int* labels, int length) {
        int64_t* offset = frame->system.getOffset(slot);
        offset[1] = length;
        total += length;
        *rows++ = {offset, labels, length, getOrigin(slot)};
    });
    return total;
}

void TileLister::fill(const HostEntries& entries) {
    const TiledSystem& system = frame->system;
    const int64_t firstEntry = frame->list.getFirstEntry(system.number);
    if (frame->isScanned) {
        label(true, false);
        forEachScannedRow(false, [&](int slot, const int* labels, int length) {
            const KeptTile::Row row = {system.getOffset(slot), labels, length, getOrigin(slot)};
            writeRow(table, system.tiling.getLattice(), row, entries, firstEntry);
        });
        return;
    }
    for (const int slot : slots) {
        int64_t entry = firstEntry + *system.getOffset(slot);
        judgeRow(slot, [&](int j, const Vec3& shift, const Vec3& vector) { entries.write(entry++, j, shift, vector); });
    }
}

} // namespace DensityPlugin
