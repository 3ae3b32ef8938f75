#pragma once

#include "ListLoops.h"
#include "host/HostList.h"
#include "pairs/Tiling.h"

namespace DensityPlugin {

/** What the rows of one neighbor list are made from. */
struct ListFrame {
    const NeighborSettings& settings;
    const ListLoops& loops;
    const HostSystem& system;
    const std::vector<Vec3>& positions;
    const Lattice& lattice;
    const Tiling& tiling;
    const PairJudge& judge;
    /** Whether the float loops apply. If not, every row is left to the judge. */
    bool usesFloat;
};

/** The finished rows of one tile, one after another, until the list has arrays to take them. */
struct KeptRows {
    std::vector<int> members, indices;
};

/**
 * One thread's work on the rows of a neighbor list, a tile at a time.
 *
 * A tile collects the images of the columns in its reach, and sorts them once. Each small cluster of its rows keeps
 * those near it, and each row those within the cutoff. Both steps preserve the order, so rows come out sorted. A row
 * with a pair within rounding of the cutoff is left to the PairJudge.
 */
class TileLister {
public:
    explicit TileLister(const ListFrame& frame) : frame(frame) {}

    /** Sets the length of each row. Returns the rows if they may take up so many entries. */
    KeptRows count(const CellList::Cell& tile, int64_t mostKept);
    /** Finds the rows again, and writes them in their places. */
    void fill(const CellList::Cell& tile, bool hasFields, const HostEntries& entries);

private:
    /** A column as the caller gave it, and the shift that brings it to the tile. */
    struct Image {
        Vec3 x, shift;
    };

    struct Row : ListRow {
        int slot;
    };

    /** Brings the columns in reach into the tile's window, ascending by shift and labelled with their atoms. */
    void collect(const CellList::Cell& tile);
    /** Labels the columns from `first` on, which came from this run, and says which rows may not pair with them. */
    void describeRun(const Run& run, int first);
    void sortColumns();
    /** Labels the columns with their places in `images` and `imageAtoms`. */
    void labelWithImages();
    /** Sorts the tile's rows into clusters. */
    void clusterRows(const CellList::Cell& tile);
    /** Sets `nearby` to the columns that these rows may reach, and moves the rows to the same origin. */
    void narrow(Row* first, Row* end);
    /** Calls visit(slot, length, isCertain) for each row of the tile, with its labels at `found`. */
    template <class Visit>
    void forEachRow(const CellList::Cell& tile, Visit&& visit);
    /** Calls visit(atom, shift, vector) for each entry of an uncertain row, of which `found` has every atom. */
    template <class Visit>
    void judgeRow(int slot, int length, Visit&& visit);
    /** Points `found` to room for this many labels. */
    void makeRoom(int64_t numLabels);
    Vec3 findWrappingShift(const Vec3& x) const;

    const ListFrame& frame;
    Search search;
    Window window{};
    /** No neighbor seems farther than this squared distance. Within `doubt` of it, float cannot decide. */
    float limit = 0, doubt = 0;
    ColumnStore collectedStore, sortedStore, nearbyStore;
    Columns columns{}, nearby{};
    std::vector<Row> rows, unsortedRows;
    std::vector<int> rowClusters, clusterEnds, runEnds, labels, candidates, imageAtoms;
    /** Where in `labels` the current row goes. */
    int* found = nullptr;
    std::vector<uint64_t> order, spareOrder;
    std::vector<Image> images;
};

} // namespace DensityPlugin
