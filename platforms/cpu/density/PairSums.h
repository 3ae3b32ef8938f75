#pragma once

#include "DoubleRows.h"
#include "SymmetricProduct.h"
#include "TermTable.h"
#include "area/AreaTiles.h"

namespace DensityPlugin {

/** A DensitySettings, and what follows from it for every frame. */
struct DensityPlan {
    DensityPlan(const DensitySettings& settings, const DensityLoops& loops);

    /** The measure in lengths that are multiplied by `scale`. */
    ScaledMeasure scaleMeasure(double scale) const;
    /** What an atom brings as a source, in those lengths. */
    float scaleCoefficient(int atom, double scale) const;

    const DensitySettings& settings;
    const DensityLoops& loops;
    DoubleRows doubleRows;
    std::optional<TermTable> table;
    /** Only if the values are areas. */
    std::optional<AreaPlan> areas;
    bool hasOneSet;
    /** Whether the values come from a SymmetricProduct. */
    bool isSymmetricProduct = false;
    /** Sorted by key, so that most rows have nothing to leave out of most columns. */
    std::vector<int> particlesByKey, sourcesByKey;
    /** For the distance product, DensitySettings::countPartners(). */
    std::vector<int> partners;
    /** See FloatBounds. */
    double detail;
    /** Float is accurate enough in tiles up to this half width. If it is negative, it never is. */
    double widestTile;
};

/**
 * The sums over pairs of one frame: densities and their forces.
 *
 * A task is a tile of rows. It brings the columns in its reach into float coordinates about its own centre, a cache
 * full at a time, and then redoes in double the rows for which that was not accurate enough. Each row is summed by one
 * task in a fixed order, forces included, so the bits do not depend on the threads.
 */
class PairSums {
public:
    void computeValues(const DensityPlan& plan, const Workers& workers, const std::vector<Vec3>& positions,
                       const Lattice& lattice, double* values);
    /** For the frame that computeValues() was last given. */
    void addForces(const DensityPlan& plan, const Workers& workers, const std::vector<Vec3>& positions,
                   const Lattice& lattice, const std::vector<double>& particleWeights, std::vector<Vec3>& forces);

private:
    struct Scratch {
        TileWalk walk;
        std::vector<DensityRow> rows;
    };

    /** Builds the tiling, with the particles or the sources as its rows, and chooses its float coordinates. */
    void arrange(const DensityPlan& plan, const Workers& workers, const std::vector<Vec3>& positions,
                 const Lattice& lattice, bool rowsAreParticles);
    /** Calls finish(slot, row, walk) for every row. The row is null if it must be computed in double. */
    template <class Finish>
    void sumTiles(const DensityPlan& plan, const Workers& workers, const Pull* pull, Finish&& finish);
    void sumInFloat(const DensityPlan& plan, const CellList::Cell& tile, const PointArrays& arrays, const Pull* pull,
                    Scratch& scratch) const;
    void computeSymmetricProduct(const DensityPlan& plan, const Workers& workers, const std::vector<Vec3>& positions,
                                 const Lattice& lattice, double* values);
    void pullRows(const DensityPlan& plan, const Workers& workers, const Pull& pull, std::vector<Vec3>& forces);

    Tiling tiling;
    SymmetricProduct symmetricProduct;
    AreaTiles areaTiles;
    Images images = Images::Given;
    double scale = 1, weightUnit = 1;
    bool usesFloat = true;
    std::vector<float> columnCoefficients, columnWeights;
    std::vector<Own<Scratch>> scratches;
};

} // namespace DensityPlugin
