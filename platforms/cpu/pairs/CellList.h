#pragma once

#include "openmm/Vec3.h"
#include "runtime/Workers.h"
#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace DensityPlugin {

using OpenMM::Vec3;

/** A box with its edges along x, y and z. */
struct Bounds {
    Vec3 low, high;

    Vec3 getCentre() const { return (low + high) * 0.5; }
    /** The farthest that the box extends from its centre, as rounded, along each axis. */
    Vec3 getHalfWidths() const;
    void include(const Vec3& x) {
        for (int k = 0; k < 3; k++) {
            low[k] = std::min(low[k], x[k]);
            high[k] = std::max(high[k], x[k]);
        }
    }
};

/**
 * Points sorted into nested cells of about equal population.
 *
 * A cell with too many points is cut into equal slices across its longest edge, by a counting sort, and shrinks to fit
 * what it holds. Even matter thus takes three passes: slabs, columns, cells. Empty space takes no memory, and outliers
 * or clumps only add a pass where they are.
 */
class CellList {
public:
    struct Point {
        Vec3 x;
        /** Its place in the caller's list. */
        int member;
    };

    struct Cell {
        Bounds bounds;
        /** The slots of its points. */
        int begin, end;
        /** Its slices, which ascend along `axis`. A leaf has none. */
        int firstChild, endChild, axis;
        /** While the cells are built, whether its points are in the spare array. */
        bool isInSpare;
        /** The longest that setReaches() gave any of its points. */
        double reach = 0;
    };

    /** Sorts `points`. Leaves hold about `population` each, and are no wider than `widest`. The order is stable. */
    void build(const Workers& workers, int population, double widest);

    /** After build(), gives each slot a reach of its own. */
    void setReaches(const std::function<double(int slot)>& findReach);

    /** Appends the leaves, in ascending order, that lie within `reach` of the bounds, or within their own. */
    void findLeaves(const Bounds& bounds, double reach, std::vector<const Cell*>& found) const;

    int size() const { return static_cast<int>(members.size()); }
    const Bounds& getBounds() const { return cells[0].bounds; }
    double getLongestReach() const { return cells[0].reach; }
    /** The root, then the others, each after its parent. */
    const std::vector<Cell>& getCells() const { return cells; }
    int getNumLeaves() const { return static_cast<int>(leaves.size()); }
    const Cell& getLeaf(int64_t k) const { return cells[leaves[k]]; }
    Vec3 getPosition(int slot) const { return {x[0][slot], x[1][slot], x[2][slot]}; }

    /** The input of build(), which scrambles it. */
    std::vector<Point> points;
    /** By slot. The coordinates are padded. */
    std::array<std::vector<double>, 3> x;
    std::vector<int> members;

private:
    static constexpr int MOST_SLICES = 64;
    /** A number for each slice of a cell. */
    using SliceSlots = std::array<int, MOST_SLICES>;
    /** A point's slice is (x[axis] - low) * perLength. */
    struct Slicing {
        int axis, numSlices;
        double low, perLength;
    };

    static Bounds findBounds(const Point* from, int begin, int end);
    /** Notes the slice of each point, and adds it to the counts. */
    void countSlots(const Point* from, int begin, int end, const Slicing& slicing, SliceSlots& counts);
    void movePoints(const Point* from, int begin, int end, SliceSlots& next, Point* to) const;
    /** A counting sort. Returns the end of each slice. */
    SliceSlots sortIntoSlices(const Workers& workers, const Point* from, int begin, int end, const Slicing& slicing,
                              Point* to);
    /** Fits a cell to its points. If they are too many, it sorts them into new cells at the end of the tree. */
    void cut(const Workers& workers, std::vector<Cell>& tree, int cell);
    void cutToLeaves(std::vector<Cell>& tree, int cell);
    /** Cuts the cells from `first` on, each on one thread, once or all the way down. */
    void growBranches(const Workers& workers, int first, bool toLeaves);
    void listLeaves(int cell);
    void search(const Cell& cell, const Bounds& bounds, double reach, std::vector<const Cell*>& found) const;

    int population = 0;
    double widest = 0;
    std::vector<Point> spare;
    std::vector<uint8_t> slices;
    std::vector<Cell> cells;
    /** For each cell that a thread cuts, that cell and then its descendants. */
    std::vector<Own<std::vector<Cell>>> branches;
    std::vector<int> leaves;
};

} // namespace DensityPlugin
