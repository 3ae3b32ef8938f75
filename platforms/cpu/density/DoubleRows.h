#pragma once

#include "DensityLoops.h"
#include "density/PairFunction.h"
#include "pairs/TileWalk.h"

namespace DensityPlugin {

/** One direction of a bias force: what each row feels from its columns. Arrays are by atom. */
struct Pull {
    const std::vector<double>& weights;
    /** Whether the rows, the columns or both are the particles, whose weights count. The others are sources. */
    bool rowsAreParticles, columnsAreParticles;
};

/** Rows of a density in double precision, wherever float is in doubt. Safe across threads. */
class DoubleRows {
public:
    /** A row, and the walk of the thread that has it. */
    struct Row {
        int atom;
        const Tiling& tiling;
        TileWalk& walk;
    };

    DoubleRows(const DensitySettings& settings, const DensityLoops& loops);

    /** Without the row's own images. */
    double computeValue(const Row& row) const;
    /** Adds those to the values of the particles that are sources. They exert no force. */
    void addOwnImages(const Tiling& tiling, double* values) const;
    Vec3 computeForce(const Row& row, const Pull& pull) const;

private:
    const DensitySettings& settings;
    const DensityLoops& loops;
    PairFunction function;
};

} // namespace DensityPlugin
