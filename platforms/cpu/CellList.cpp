#include "CellList.h"
#include "Loops.h"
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

void Bounds::include(const Vec3& x) {
    for (int k = 0; k < 3; k++) {
        low[k] = std::min(low[k], x[k]);
        high[k] = std::max(high[k], x[k]);
    }
}

void CellList::build(int newPopulation, double newWidest) {
    population = newPopulation;
    widest = newWidest;
    spare.resize(points.size());
    members.resize(points.size());
    for (std::vector<double>& coordinates : x)
        coordinates.resize(points.size() + PADDING);
    cells.assign(1, {{}, 0, size(), 0, 0, 0});
    leaves.clear();
    if (size() > 0)
        divide(0, points.data(), spare.data());
}

void CellList::divide(int cell, Point* from, Point* to) {
    const int begin = cells[cell].begin;
    const int end = cells[cell].end;
    Bounds bounds = {from[begin].x, from[begin].x};
    for (int slot = begin; slot < end; slot++)
        bounds.include(from[slot].x);
    cells[cell].bounds = bounds;
    const Vec3 widths = bounds.high - bounds.low;
    const int axis = widths[0] >= std::max(widths[1], widths[2]) ? 0 : widths[1] >= widths[2] ? 1 : 2;

    if (end - begin <= OVERFILL * population && widths[axis] <= widest) {
        leaves.push_back(cell);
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
        const auto findSlice = [=](const Point& point) {
            return std::min(static_cast<int>((point.x[axis] - low) * perLength), numSlices - 1);
        };
        ends[0] = begin;
        for (int slot = begin; slot < end; slot++)
            ends[findSlice(from[slot]) + 1]++;
        for (int slice = 0; slice < numSlices; slice++)
            ends[slice + 1] += ends[slice];
        for (int slot = begin; slot < end; slot++)
            to[ends[findSlice(from[slot])]++] = from[slot];
        std::swap(from, to);
    }

    const int firstChild = static_cast<int>(cells.size());
    for (int slice = 0, first = begin; slice < numSlices; first = ends[slice++])
        if (ends[slice] > first)
            cells.push_back({{}, first, ends[slice], 0, 0, 0});
    const int endChild = static_cast<int>(cells.size());
    cells[cell] = {bounds, begin, end, firstChild, endChild, axis};
    for (int child = firstChild; child < endChild; child++)
        divide(child, from, to);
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
