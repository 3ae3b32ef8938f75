#pragma once

#include "Tiling.h"
#include "openmmdensity/Interrupt.h"

namespace DensityPlugin {

/**
 * The one walk over the pairs of a Tiling. Each thread has its own.
 *
 * For a tile of rows it brings the images of the columns in reach into the float coordinates of a Window, for a visitor
 * whose loops pair them with the rows. A row for which float is in doubt can be walked again, exactly.
 */
class TileWalk {
public:
    /** No row has this key. */
    static constexpr int FOREIGN_KEY = INT32_MAX;
    /** So many columns fit the first-level cache. */
    static constexpr int CHUNK = 1536;

    /** What a visitor wants of the columns. */
    struct Wishes {
        /** Whether their labels are needed, which are their slots. */
        bool hasLabels = false;
        /** Whether an atom without a group pairs with its own images. */
        bool hasOwnImages = false;
    };

    /** Some of a row's pairs, with the bits that every platform gives them. */
    struct ExactPairs {
        static constexpr int CAPACITY = 512;

        int size;
        int atoms[CAPACITY];
        double vectors[3][CAPACITY], squares[CAPACITY];
    };

    /** Begins a tile. Returns a bound on the columns within a reach of it, which may be infinite. */
    int64_t begin(const Tiling& newTiling, const Bounds& tile, double reach);
    /** After begin(), where those columns are. A visitor may sort or shorten them. */
    std::vector<Run>& getRuns() { return search.runs; }

    /** The tile's own rows in a Window. They last until its columns are walked. */
    Columns placeRows(const Loops& loops, const CellList::Cell& tile, const Window& window);

    /** Calls visit(columns) for a chunk at a time, and added(run, first, columns) when some were added from a run. */
    template <class Added, class Visit>
    void forEachChunk(const Loops& loops, const PointArrays& arrays, const Window& window, Wishes wishes, Added&& added,
                      Visit&& visit) {
        Columns columns = reset(int64_t{2} * CHUNK, wishes);
        for (Run piece : search.runs)
            for (const int end = piece.end; piece.begin < end; piece.begin = piece.end) {
                piece.end = std::min(end, piece.begin + CHUNK);
                added(piece, add(loops, arrays, piece, window, wishes, columns), columns);
                if (columns.count >= CHUNK) {
                    visit(columns);
                    columns.count = 0;
                    InterruptScope::check();
                }
            }
        if (columns.count > 0)
            visit(columns);
    }

    /** The same for a visitor that needs all of the columns at once, which it returns. */
    template <class Added>
    Columns collect(const Loops& loops, const PointArrays& arrays, const Window& window, Wishes wishes, Added&& added) {
        Columns columns = reset(countColumns(), wishes);
        for (const Run& run : search.runs)
            added(run, add(loops, arrays, run, window, wishes, columns), columns);
        return columns;
    }

    static void ignoreRun(const Run& /*run*/, int /*first*/, const Columns& /*columns*/) {}

    /** Distinct atoms, among which is every column with an image in range of an atom. This ends a tile. */
    const std::vector<int>& findAtoms(const Tiling& ownTiling, int atom) { return ownTiling.findAtoms(atom, search); }
    /** Visits the images of those that count for a density, and perhaps some beyond the range. This ends a tile too. */
    void forEachExactPairs(const Loops& loops, const Tiling& ownTiling, int atom, bool hasOwnImages,
                           const std::function<void(const ExactPairs&)>& visit);

private:
    int64_t countColumns() const;
    Columns reset(int64_t size, Wishes wishes);
    /** Returns where the run's columns start. */
    int add(const Loops& loops, const PointArrays& arrays, const Run& run, const Window& window, Wishes wishes,
            Columns& columns) const;

    const Tiling* tiling = nullptr;
    Search search;
    ColumnStore store;
};

} // namespace DensityPlugin
