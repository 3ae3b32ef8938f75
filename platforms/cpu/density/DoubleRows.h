#pragma once

#include "DensityLoops.h"
#include "density/PairFunction.h"
#include "pairs/Tiling.h"

namespace DensityPlugin {

/** One direction of a bias force: what each row feels from its columns. Arrays are by atom. */
struct Pull {
    const std::vector<double>& weights;
    /** Whether the rows, the columns or both are the particles, whose weights count. The others are sources. */
    bool rowsAreParticles, columnsAreParticles;
};

/** Rows of a density in double precision, for a user's expression and wherever float is in doubt. Safe across threads.
 */
class DoubleRows {
public:
    /** The columns that a row may be paired with, and where everything is. */
    struct Row {
        int atom;
        const std::vector<int>& columns;
        const Tiling& tiling;
    };

    DoubleRows(const DensitySettings& settings, const DensityLoops& loops);

    /** Without the row's own images. */
    double computeValue(const Row& row) const;
    /** Adds those to the values of the particles that are sources. They exert no force. */
    void addOwnImages(const Tiling& tiling, double* values) const;
    Vec3 computeForce(const Row& row, const Pull& pull) const;

private:
    struct Block;

    template <class Visit>
    void forEachBlock(const Row& row, Visit&& visit) const;
    template <class Visit>
    void forEachBlockOfImages(const Row& row, Visit&& visit) const;

    const DensitySettings& settings;
    const DensityLoops& loops;
    PairFunction function;
};

} // namespace DensityPlugin
