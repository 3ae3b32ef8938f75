#pragma once

#include "CellList.h"
#include "geometry/CountedImages.h"
#include "geometry/PointSet.h"
#include "simd/Loops.h"

namespace DensityPlugin {

PlainLattice makePlain(const Lattice& lattice);

/** Owns the arrays of some Columns. */
class ColumnStore {
public:
    /** Empty columns with room for `capacity`. */
    Columns reset(int64_t capacity);

private:
    std::vector<float> floats;
    std::vector<int> ints;
};

/** An atom, moved by so many of the caller's box vectors. */
struct Image {
    std::array<int, 3> shift;
    int atom;
};

/** What one thread needs to search a Tiling. */
struct Search {
    std::vector<Run> runs;
    std::vector<int> atoms;
    std::vector<const CellList::Cell*> leaves;
};

/**
 * One frame, arranged for finding pairs: the rows in compact tiles, and the columns in cells. Both are wrapped into one
 * periodic cell. Lists, densities, forces and grids all find their pairs here.
 */
class Tiling {
public:
    /** Between wrapped points, no nearest image is more boxes away than this. */
    static constexpr int MOST_BOXES = 2;

    /** Rows or columns: a CellList, with the atom and the key of each slot. */
    struct Side {
        PointArrays getArrays() const;

        CellList cells;
        std::vector<int> atoms, keys;
        /** After listImages(), which image of its atom each slot holds. */
        std::vector<Image> images;
    };

    /**
     * The arguments must outlive its use. If both lists of atoms are one object, they share their cells.
     * Otherwise, with an infinite range, the columns stay in their order.
     */
    void build(const Workers& workers, const std::vector<Vec3>& positions, const Lattice& lattice,
               const PointSet& points, const std::vector<int>& rowAtoms, const std::vector<int>& columnAtoms,
               double range, int tileSize);

    /**
     * After build() with a finite range, gives each atom a range of its own up to that. A search need then find only
     * the pairs within the longer range of their two atoms, so that one large atom does not slow the others.
     */
    void setOwnRanges(std::function<double(int atom)> findRange);
    bool hasOwnRanges() const { return findOwnRange != nullptr; }
    double getShortestRange() const { return shortestRange; }
    double getOwnRange(int atom) const { return findOwnRange(atom); }

    /** Fills in both sides' images. Returns false if shifts between images in this range might not fit 32 bits. */
    bool listImages(const Workers& workers, double range);

    const std::vector<Vec3>& getPositions() const { return *positions; }
    const Lattice& getLattice() const { return *lattice; }
    /** For the range that it was built with. */
    const CountedImages& getCountedImages() const { return *countedImages; }
    bool hasGroups() const { return !points->groups.empty(); }
    int getKey(int atom) const { return points->getKey(atom); }
    const Side& getRows() const { return rows; }
    const Side& getColumns() const { return isShared ? rows : columns; }
    const PlainLattice& getPlainLattice() const { return plain; }
    /** A bound on how far a distance between wrapped points is from the one that Lattice computes. */
    double getNoise() const { return noise; }
    /** The range, and a margin for rounding. */
    double getReach() const { return reach; }
    /** The same for the rows of one tile. Columns with a longer range of their own are found beyond it. */
    double getReach(const CellList::Cell& tile) const { return findOwnRange ? tile.reach : reach; }
    /** The same for another range. */
    double widen(double range) const { return range * (1 + 1e-12 + noisePerLength) + noise; }
    /** Whether an atom is so many boxes away that its images are lost in rounding. Only findAtoms() is then valid. */
    bool hasStrays() const { return isAnyStray; }
    bool isStray(const Vec3& x) const { return !(estimateNoise(x, wrap(x)) < strayNoise); }

    /** How many of each basis vector wrapping subtracts from a point. */
    Vec3 countCells(const Vec3& x) const;
    Vec3 wrap(const Vec3& x) const;
    /** The float coordinates of a tile, which keep the columns within its reach. */
    Window makeWindow(const Bounds& tile, double scale) const { return makeWindow(tile, scale, reach); }
    Window makeWindow(const Bounds& tile, double scale, double ownReach) const;
    /** The length that the rounding errors of those coordinates are in proportion to, near the tile. */
    double getFloatSize(const Bounds& tile) const;

    /** Sets search.runs to the images of cells in reach of the bounds. */
    void findImages(const Bounds& bounds, Search& search) const;
    /**
     * The same for the bounds of some rows, and any reach. Rows lie within one periodic cell, so this tries only the
     * images around that, however many of them a tilted cell's bounds overlap.
     */
    void findImagesOfTile(const Bounds& tile, double ownReach, Search& search) const;
    /** Sets search.runs to the cells whose nearest image is in reach, each once and without an offset. */
    void findCells(const Bounds& bounds, double ownReach, Search& search) const;
    /** Distinct atoms, among which is every column with an image in range of an atom. */
    const std::vector<int>& findAtoms(int atom, Search& search) const;

private:
    /** Wraps the atoms into the side's points, and notes their noise and the strays among them. */
    void wrapAtoms(const Workers& workers, const std::vector<int>& atoms, Side& side);
    void fill(const Workers& workers, Side& side, const std::vector<int>& atoms, int population, double widest);
    /** Tries the images that are at most `mostBoxes` away along each basis vector. */
    void findImagesWithin(const Vec3& mostBoxes, const Bounds& bounds, double ownReach, Search& search) const;
    bool listImages(const Workers& workers, Side& side) const;
    double estimateNoise(const Vec3& x, const Vec3& wrapped) const;

    const std::vector<Vec3>* positions = nullptr;
    const Lattice* lattice = nullptr;
    const PointSet* points = nullptr;
    PlainLattice plain{};
    std::optional<CountedImages> countedImages;
    Side rows, columns;
    bool isShared = false, isAnyStray = false, hasSingleImage = false;
    /** The centre of the periodic cell. It is an atom, so that a cluster in a large box stays whole. */
    Vec3 anchor;
    double noisePerLength = 0, strayNoise = 0, noise = 0, reach = 0, shortestRange = 0;
    std::vector<int> strayColumns;
    std::function<double(int atom)> findOwnRange;
};

} // namespace DensityPlugin
