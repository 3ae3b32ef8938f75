#pragma once

#include "DensityLoops.h"
#include "density/PairFunction.h"
#include "geometry/Lattice.h"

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
        const std::vector<Vec3>& positions;
        const PlainLattice& lattice;
    };

    DoubleRows(const DensitySettings& settings, const DensityLoops& loops);

    double computeValue(const Row& row) const;
    Vec3 computeForce(const Row& row, const Pull& pull) const;

private:
    struct Block;

    template <class Visit>
    void forEachBlock(const Row& row, Visit&& visit) const;

    const DensitySettings& settings;
    const DensityLoops& loops;
    PairFunction function;
};

} // namespace DensityPlugin
