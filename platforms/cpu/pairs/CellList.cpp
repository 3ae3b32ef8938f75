#include "CellList.h"
#include "simd/Loops.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

constexpr int MOST_SLICES = 64;
/** A leaf may exceed its intended population by this factor. */
constexpr double OVERFILL = 1.5;
/** Points closer than this count as coincident: the inverse of their distance could overflow. */
constexpr double NARROWEST = 1e-300;

/** The slices across the longest edge with which a box ends up as `numLeaves` cells that are close to cubes. */
int countSlices(const Vec3& widths, double numLeaves) {
    std::array<double, 3> edges = {widths[0], widths[1], widths[2]};
    std::sort(edges.begin(), edges.end());
    const double flat = numLeaves * (edges[2] / edges[1]);
    const double slices = std::min({numLeaves, std::sqrt(flat), std::cbrt(flat * (edges[2] / edges[0]))});
    return static_cast<int>(std::clamp<double>(std::round(slices), 2, MOST_SLICES));
}

} // namespace

Vec3 Bounds::getHalfWidths() const {
    const Vec3 centre = getCentre();
    Vec3 widths;
    for (int k = 0; k < 3; k++)
        widths[k] = std::max(high[k] - centre[k], centre[k] - low[k]);
    return widths;
}

void CellList::build(const Workers& workers, int newPopulation, double newWidest) {
    population = newPopulation;
    widest = newWidest;
    spare.resize(points.size());
    slices.resize(points.size());
    members.resize(points.size());
    for (std::vector<double>& coordinates : x)
        coordinates.resize(points.size() + PADDING);
    cells.assign(1, {{}, 0, size(), 0, 0, 0, false});
    leaves.clear();
    if (size() == 0)
        return;
    cut(cells, 0);
    const int numBranches = static_cast<int>(cells.size()) - 1;
    branches.resize(numBranches);
    workers.forEach(numBranches, 10.0 * size(), [&](int64_t branch, int) {
        branches[branch].assign(1, cells[branch + 1]);
        cutToLeaves(branches[branch], 0);
    });
    for (int branch = 0; branch < numBranches; branch++) {
        std::vector<Cell>& tree = branches[branch];
        const int offset = static_cast<int>(cells.size()) - 1;
        for (Cell& cell : tree) {
            cell.firstChild += offset;
            cell.endChild += offset;
        }
        cells[branch + 1] = tree[0];
        cells.insert(cells.end(), tree.begin() + 1, tree.end());
    }
    listLeaves(0);
}

void CellList::cut(std::vector<Cell>& tree, int cell) {
    const int begin = tree[cell].begin;
    const int end = tree[cell].end;
    bool isInSpare = tree[cell].isInSpare;
    const Point* from = isInSpare ? spare.data() : points.data();
    Bounds bounds = {from[begin].x, from[begin].x};
    for (int slot = begin; slot < end; slot++)
        bounds.include(from[slot].x);
    tree[cell].bounds = bounds;
    const Vec3 widths = bounds.high - bounds.low;
    const int axis = widths[0] >= std::max(widths[1], widths[2]) ? 0 : widths[1] >= widths[2] ? 1 : 2;

    if (end - begin <= OVERFILL * population && widths[axis] <= widest) {
        for (int slot = begin; slot < end; slot++) {
            for (int k = 0; k < 3; k++)
                x[k][slot] = from[slot].x[k];
            members[slot] = from[slot].member;
        }
        return;
    }

    std::array<int, MOST_SLICES + 1> ends{};
    int numSlices = 2;
    if (widths[axis] < NARROWEST) {
        ends = {begin + (end - begin) / 2, end};
    } else {
        numSlices = countSlices(widths, static_cast<double>(end - begin) / population);
        const double low = bounds.low[axis];
        const double perLength = numSlices / widths[axis];
        uint8_t* sliceOf = slices.data();
        for (int slot = begin; slot < end; slot++)
            sliceOf[slot] = std::min(static_cast<int>((from[slot].x[axis] - low) * perLength), numSlices - 1);
        ends[0] = begin;
        for (int slot = begin; slot < end; slot++)
            ends[sliceOf[slot] + 1]++;
        for (int slice = 0; slice < numSlices; slice++)
            ends[slice + 1] += ends[slice];
        isInSpare = !isInSpare;
        Point* to = isInSpare ? spare.data() : points.data();
        for (int slot = begin; slot < end; slot++)
            to[ends[sliceOf[slot]]++] = from[slot];
    }

    tree[cell].axis = axis;
    tree[cell].firstChild = static_cast<int>(tree.size());
    for (int slice = 0, first = begin; slice < numSlices; first = ends[slice++])
        if (ends[slice] > first)
            tree.push_back({{}, first, ends[slice], 0, 0, 0, isInSpare});
    tree[cell].endChild = static_cast<int>(tree.size());
}

void CellList::cutToLeaves(std::vector<Cell>& tree, int cell) {
    cut(tree, cell);
    for (int child = tree[cell].firstChild; child < tree[cell].endChild; child++)
        cutToLeaves(tree, child);
}

void CellList::listLeaves(int cell) {
    if (cells[cell].firstChild == cells[cell].endChild)
        leaves.push_back(cell);
    for (int child = cells[cell].firstChild; child < cells[cell].endChild; child++)
        listLeaves(child);
}

void CellList::findLeaves(const Bounds& bounds, double reach, std::vector<const Cell*>& found) const {
    if (size() > 0)
        search(cells[0], bounds, reach, found);
}

void CellList::search(const Cell& cell, const Bounds& bounds, double reach, std::vector<const Cell*>& found) const {
    double squaredGap = 0;
    for (int k = 0; k < 3; k++) {
        const double gap = std::max(cell.bounds.low[k] - bounds.high[k], bounds.low[k] - cell.bounds.high[k]);
        // Twice the positive part, without a branch.
        squaredGap += (gap + std::abs(gap)) * (gap + std::abs(gap));
    }
    if (squaredGap > 4 * reach * reach)
        return;
    if (cell.firstChild == cell.endChild)
        found.push_back(&cell);
    for (int child = cell.firstChild; child < cell.endChild; child++) {
        const Bounds& slice = cells[child].bounds;
        if (slice.low[cell.axis] - bounds.high[cell.axis] > reach)
            break;
        if (bounds.low[cell.axis] - slice.high[cell.axis] <= reach)
            search(cells[child], bounds, reach, found);
    }
}

} // namespace DensityPlugin
