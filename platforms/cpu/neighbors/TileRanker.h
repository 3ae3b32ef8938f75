#pragma once

#include "Arena.h"
#include "ImageTable.h"
#include "NearestSearch.h"
#include "SystemScheduler.h"
#include "pairs/TileScan.h"

namespace DensityPlugin {

/** What the rows of one system's list of the nearest are made from. */
struct NearestFrame {
    HostList& list;
    const TiledSystem& system;
    std::vector<CellTraits> traits;
    /** The longest range that the Tiling's images serve. */
    double longestScan;
};

/** The finished rows of one tile, until the list has arrays to take them. */
struct RankedTile {
    struct Row {
        /** As HostSystem::getOffset() gives it. */
        const int64_t* offset;
        /** The memory of its HostEntries. */
        std::byte* entries;
    };

    void write(const HostList& list, const HostEntries& entries) const;

    int64_t system;
    Row* rows;
    int numRows;
};

/**
 * One thread's work on the rows of a list of the nearest, a tile at a time.
 *
 * A NearestSearch finds one row, which shows how far the k-th neighbor lies in this region. The other rows are scanned
 * together somewhat farther than that, and their candidates are ranked in double precision. A row is finished if its
 * k-th entry lies within the range of the scan. The rest go round again, and the last few are searched singly.
 */
class TileRanker {
public:
    TileRanker(const ScanLoops& loops, BlockPool& pool) : loops(loops), scan(loops), arena(pool) {}

    /** Sets the length of each row of a tile, and adds the rows to `kept`. */
    void rank(const NearestFrame& frame, int leaf);
    /** Ends a query. Returns the number of columns that its scratch has room for. */
    int64_t reset();

    std::vector<RankedTile> kept;

private:
    /** Finishes one row by itself. Returns the distance of its k-th entry, or the cutoff if it has fewer. */
    double searchRow(int slot);
    /** Scans the pending rows within a range, and leaves pending those that it does not finish. */
    void scanRows(double range, int searchedSlot);
    /** After a scan has collected its columns, whether even the row that gave its range has far too many candidates. */
    bool isTooWide(int numColumns, int searchedSlot);
    int64_t getMostCandidates() const;
    /** Finishes a row if its candidates are enough. Its own atom has the place `origin` in the table. */
    bool rankRow(const ScannedRow& row, int origin, double range);
    /** Sets the first `length` of `order` to the places of the least of `count` distances. */
    void orderDistances(int count, int length);
    /** Sets a row's length, and gives the arrays that keep it. */
    HostEntries keepRow(int slot, int64_t length);

    const ScanLoops& loops;
    const NearestFrame* frame = nullptr;
    TileScan scan;
    Arena arena;
    /** For the system of this number. */
    std::optional<NearestSearch> search;
    int64_t searchedSystem = -1;
    int64_t numEntries = 0;
    ImageTable table;
    std::vector<int> pending, scanned, labels, order;
    std::vector<double> distances;
    std::vector<Image> images;
    std::vector<Vec3> positions;
};

} // namespace DensityPlugin
