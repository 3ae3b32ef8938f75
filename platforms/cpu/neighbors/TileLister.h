#pragma once

#include "Arena.h"
#include "ImageTable.h"
#include "SystemScheduler.h"
#include "pairs/TileScan.h"

namespace DensityPlugin {

/** What the rows of one system's neighbor list are made from. */
struct ListFrame {
    const HostList& list;
    const TiledSystem& system;
    PairJudge judge;
    /** Whether a TileScan applies. If not, every row is left to the judge. */
    bool isScanned;
    /** Whether a scan's labels are places in an ImageTable. Otherwise they are atoms, which is all that is wanted. */
    bool hasImages;
};

/** The finished rows of one tile, until the list has arrays to take them. They do not depend on the Tiling. */
struct KeptTile {
    struct Row {
        /** As HostSystem::getOffset() gives it. */
        const int64_t* offset;
        const int* labels;
        int length;
        /** The row's own place in the table. */
        int origin;
    };

    void write(const HostList& list, const HostEntries& entries) const;

    int64_t system;
    ImageTable table;
    Row* rows;
    int numRows, tableSize;
};

/**
 * One thread's work on the rows of a neighbor list, a tile at a time. A row with a pair within rounding of the cutoff,
 * or with cutoffs by type, is checked in double precision.
 */
class TileLister {
public:
    TileLister(const ScanLoops& loops, BlockPool& pool) : arena(pool), scan(loops) {}

    /** Finds a tile's columns, and returns a bound on its entries. One of the three calls below follows. */
    double start(const ListFrame& frame, int leaf);
    /** Sets the length of each row, and returns their sum. */
    int64_t count();
    /** The same, and adds the rows to `kept`. Only for a frame that is scanned. */
    int64_t keep();
    /** Writes the rows in their places. */
    void fill(const HostEntries& entries);
    /** Ends a query. Returns the number of columns that its scratch has room for. */
    int64_t reset();

    std::vector<KeptTile> kept;
    /** Holds their rows. */
    Arena arena;

private:
    /** Labels the columns. Their table, if any, is in the arena if it is to be kept. */
    void label(bool isSorted, bool isKept);
    /** The place of a row's own atom in the table. */
    int getOrigin(int slot) const { return numColumns + slot - slots.front(); }
    /** Calls visit(slot, labels, length) with each row's exact labels, which it holds in the arena if `isKept`. */
    template <class Visit>
    void forEachScannedRow(bool isKept, Visit&& visit);
    /** These leave in a row only the labels of its entries, and return how many. */
    int checkImages(const ScannedRow& row);
    int checkAtoms(const ScannedRow& row);
    /** Makes the `candidates` ascend, each once. */
    void sortCandidates();
    /** Calls visit(atom, shift, vector) for each entry of a row. */
    template <class Visit>
    void judgeRow(int slot, Visit&& visit);

    const ListFrame* frame = nullptr;
    TileScan scan;
    Search search;
    int numColumns = 0;
    ImageTable table;
    std::vector<int> slots, candidates, spareLabels;
    std::vector<double> squares;
    std::vector<Image> spareImages;
    std::vector<Vec3> sparePositions;
};

} // namespace DensityPlugin
