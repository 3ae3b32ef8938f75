#pragma once

#include "DensityLoops.h"
#include "pairs/Tiling.h"
#include <cmath>
#include <mutex>

namespace DensityPlugin {

/**
 * The least mean binary logarithm of a point's squared distances that float gets right, in a tile of this scaled size.
 * Below it, the rounding of the point's own coordinates tilts all its factors the same way.
 */
inline double findLeastMeanLogarithm(double size) {
    return 2 * std::log2(size / 4);
}

/**
 * The distance product of one set of points without groups, which uses each distance for both of its ends.
 *
 * A task is a tile of rows, paired with itself and with all later slots. What it finds for each point is rounded to
 * fixed point before it joins that point's total, so the order of the tasks cannot change a bit.
 */
class SymmetricProduct {
public:
    /** A tiling whose rows are also its columns, and the float coordinates to use. */
    struct Frame {
        const DensityLoops& loops;
        const std::vector<Vec3>& positions;
        const Lattice& lattice;
        const Tiling& tiling;
        Images images;
        double scale;
    };

    void compute(const Workers& workers, const Frame& frame);

    /** False if float was not good enough for this slot, which must then be computed in some other way. */
    bool isAccurate(int slot) const { return states[slot] != State::Spoiled; }
    /** The natural logarithm of the product of the scaled distances. */
    double getLogarithm(int slot) const;

private:
    /** A later one overrides an earlier. The product of a point that coincides with another is surely 0. */
    enum class State : char { Accurate, Spoiled, Coincident };

    /** The columns that are converted at a time, and whose totals share a lock. */
    static constexpr int CHUNK = 1024;

    struct Scratch {
        ColumnStore store;
        std::vector<DensityRow> rows;
        std::array<int, CHUNK + PADDING> whole, steps;
        std::array<float, CHUNK + PADDING> nearest;
    };

    void computeTile(const Frame& frame, const CellList::Cell& tile, Scratch& scratch);
    /** Redoes in double a column that may be close to a row. Returns false if it has no finite logarithm. */
    static bool redoColumn(const Frame& frame, const CellList::Cell& tile, int slot, int column, Scratch& scratch);
    void mark(int slot, State state);
    std::mutex& getLock(int slot) { return locks[slot / CHUNK % locks.size()]; }

    /** By slot: the binary logarithm of the product of squared distances, in LOG_STEPS. */
    std::vector<int64_t> totals;
    std::vector<State> states;
    std::array<Own<std::mutex>, 64> locks;
    std::vector<Own<Scratch>> scratches;
};

} // namespace DensityPlugin
