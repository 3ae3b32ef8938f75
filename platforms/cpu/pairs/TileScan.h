#pragma once

#include "ScanLoops.h"
#include "TileWalk.h"

namespace DensityPlugin {

/** What a scan finds for one row: the labels of the columns that may be in range. */
struct ScannedRow {
    /** The row's slot in the Tiling. */
    int slot;
    int* labels;
    int length;
    /** Whether all of them surely are in range. If not, at least one is within rounding of it. */
    bool isCertain;
};

/**
 * One thread's search for the pairs of a Tiling within a range, in float and a tile at a time. It serves any consumer.
 *
 * A tile collects the images of the columns in its reach. Each small cluster of its rows keeps those near it, and each
 * row those in range. Both steps preserve the order, so rows come out sorted if the tile's columns were. No pair in
 * range is missed. Columns of the row's own key are left out, though without groups an atom pairs with its own images.
 *
 * If atoms have ranges of their own, `range` is the longest among the tile's rows, the columns must be labelled with
 * images, and rows may have columns beyond their ranges, so that none is certain.
 */
class TileScan {
public:
    explicit TileScan(const ScanLoops& loops) : loops(loops) {}

    /** Whether a Tiling can be scanned within this range. If not, its findAtoms() serves. */
    static bool canScan(const Tiling& tiling, double range);

    /**
     * Brings the columns in range of a tile into its window, and returns their number. If there may be more than
     * `mostColumns` it returns -1 instead, and nothing else may be called.
     *
     * @param inBothSets  for each pair once, whether each atom is a row and a column; otherwise null. A pair of two
     *                    such atoms goes to the lower one, and a pair of an atom with itself to the positive shift.
     */
    int collect(const Tiling& tiling, const Bounds& tile, double range, const char* inBothSets, int64_t mostColumns);
    /** After collect(), one of these two labels the columns. If `sorted`, they then ascend by atom and by shift. */
    void labelWithAtoms(bool sorted);
    /** A label is a place in `images`, which receives every column. The Tiling must have its images. */
    void labelWithImages(bool sorted, Image* images);

    /** The most columns that it has had room for, which its memory is in proportion to. */
    int64_t getCapacity() const { return largestCapacity; }

    /** Calls visit(ScannedRow) for these slots of the tile, in any order. reserve(n) gives room for a row's labels. */
    template <class Reserve, class Visit>
    void forEachRow(const std::vector<int>& slots, Reserve&& reserve, Visit&& visit) {
        clusterRows(slots);
        int first = 0;
        for (const int end : clusterEnds) {
            if (end > first)
                narrow(rows.data() + first, rows.data() + end);
            for (; first < end; first++) {
                int* labels = reserve(nearby.count + PADDING);
                const ListedRow row = loops.listNeighbors(nearby, rows[first], rows[first].limit, labels);
                visit(ScannedRow{rows[first].slot, labels, row.length,
                                 row.length == 0 || (extras.empty() && row.slack > doubt)});
            }
        }
    }

private:
    struct Row : ListRow {
        int slot;
        /** No neighbor seems farther than this squared distance. */
        float limit;
    };

    /** Ranks the columns from `first` on, which came from this run, so that each pair is taken once. */
    void rankRun(const Run& run, int first, const Columns& added) const;
    /** Sorts the columns, whose labels are their atoms, and labels them with those or else with their former places. */
    void sortColumns(bool keepsAtoms);
    void findExtras(const Image* images);
    /** A bound on the error of a distance in the window. */
    double getMargin() const;
    void clusterRows(const std::vector<int>& slots);
    /** Sets `nearby` to the columns that these rows may reach, and moves the rows to the same origin. */
    void narrow(Row* first, Row* end);

    const ScanLoops& loops;
    const Tiling* tiling = nullptr;
    const char* inBothSets = nullptr;
    double range = 0;
    int64_t largestCapacity = 0;
    TileWalk walk;
    Window window{};
    /** This close to a row's limit, float cannot decide. */
    float doubt = 0;
    /** With own ranges, what each column adds to the limit of every row. Otherwise empty. */
    std::vector<float> extras;
    ColumnStore sortedStore, nearbyStore;
    Columns columns{}, nearby{};
    std::vector<Row> rows, unsortedRows;
    std::vector<int> rowClusters, clusterEnds, runEnds;
    std::vector<uint64_t> order, spareOrder;
};

} // namespace DensityPlugin
