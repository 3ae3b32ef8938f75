#pragma once

#include "openmm/Vec3.h"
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
    void include(const Vec3& x);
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
    };

    /** Sorts `points`. Leaves hold about `population` each, and are no wider than `widest`. The order is stable. */
    void build(int population, double widest);

    /** Appends the leaves, in ascending order, that lie within `reach` of the bounds. */
    void findLeaves(const Bounds& bounds, double reach, std::vector<const Cell*>& found) const;

    int size() const { return static_cast<int>(members.size()); }
    const Bounds& getBounds() const { return cells[0].bounds; }
    int getNumLeaves() const { return static_cast<int>(leaves.size()); }
    const Cell& getLeaf(int64_t k) const { return cells[leaves[k]]; }
    Vec3 getPosition(int slot) const { return {x[0][slot], x[1][slot], x[2][slot]}; }

    /** The input of build(), which scrambles it. */
    std::vector<Point> points;
    /** By slot. The coordinates are padded. */
    std::array<std::vector<double>, 3> x;
    std::vector<int> members;

private:
    void divide(int cell, Point* from, Point* to);
    void search(const Cell& cell, const Bounds& bounds, double reach, std::vector<const Cell*>& found) const;

    int population = 0;
    double widest = 0;
    std::vector<Point> spare;
    std::vector<Cell> cells;
    std::vector<int> leaves;
};

} // namespace DensityPlugin
