#include "CellList.h"
#include "simd/Loops.h"
#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

namespace DensityPlugin {

namespace {

/** A leaf may exceed its intended population by this factor. */
constexpr double OVERFILL = 1.5;
/** Points closer than this count as coincident: the inverse of their distance could overflow. */
constexpr double NARROWEST = 1e-300;

/** The slices across the longest edge with which a box ends up as `numLeaves` cells that are close to cubes. */
int countSlices(const Vec3& widths, double numLeaves, int most) {
    std::array<double, 3> edges = {widths[0], widths[1], widths[2]};
    std::sort(edges.begin(), edges.end());
    const double flat = numLeaves * (edges[2] / edges[1]);
    const double slices = std::min({numLeaves, std::sqrt(flat), std::cbrt(flat * (edges[2] / edges[0]))});
    return static_cast<int>(std::clamp<double>(std::round(slices), 2, most));
}

/** Threads share a cell of at least so many points, in up to so many pieces. */
constexpr int FEWEST_SHARED_POINTS = 1 << 15, MOST_PIECES = 32;
/** What one pass takes for a point, in nanoseconds. */
constexpr double POINT_TIME = 5;

int findPieceSize(const Workers& workers, int count) {
    return workers.size() == 1 || count < FEWEST_SHARED_POINTS ? count : count / MOST_PIECES + 1;
}

/** Calls task(piece, begin, end) for the pieces of a cell. */
template <class Task>
void forEachPiece(const Workers& workers, int begin, int end, Task&& task) {
    const int size = findPieceSize(workers, end - begin);
    if (size == end - begin)
        return task(0, begin, end);
    workers.forEachRange(end - begin, size, POINT_TIME * (end - begin), [&](int64_t first, int64_t last, int) {
        task(static_cast<int>(first / size), static_cast<int>(begin + first), static_cast<int>(begin + last));
    });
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
    cut(workers, cells, 0);
    // The root's slices may be fewer than the threads. Their own slices are not.
    const auto numCut = static_cast<int>(cells.size());
    const bool isShared = findPieceSize(workers, size()) < size();
    growBranches(workers, 1, !isShared);
    if (isShared)
        growBranches(workers, numCut, true);
    listLeaves(0);
}

void CellList::growBranches(const Workers& workers, int first, bool toLeaves) {
    const int numBranches = static_cast<int>(cells.size()) - first;
    branches.resize(std::max<size_t>(branches.size(), numBranches));
    workers.forEach(numBranches, 2 * POINT_TIME * size(), [&](int64_t branch, int) {
        branches[branch].assign(1, cells[first + branch]);
        if (toLeaves)
            cutToLeaves(branches[branch], 0);
        else
            cut(Workers(), branches[branch], 0);
    });
    for (int branch = 0; branch < numBranches; branch++) {
        std::vector<Cell>& tree = branches[branch];
        const int offset = static_cast<int>(cells.size()) - 1;
        for (Cell& cell : tree) {
            cell.firstChild += offset;
            cell.endChild += offset;
        }
        cells[first + branch] = tree[0];
        cells.insert(cells.end(), tree.begin() + 1, tree.end());
    }
}

Bounds CellList::findBounds(const Point* from, int begin, int end) {
    Bounds bounds = {from[begin].x, from[begin].x};
    for (int slot = begin; slot < end; slot++)
        bounds.include(from[slot].x);
    return bounds;
}

void CellList::countSlots(const Point* from, int begin, int end, const Slicing& slicing, SliceSlots& counts) {
    const auto [axis, numSlices, low, perLength] = slicing;
    uint8_t* sliceOf = slices.data();
    for (int slot = begin; slot < end; slot++)
        sliceOf[slot] = std::min(static_cast<int>((from[slot].x[axis] - low) * perLength), numSlices - 1);
    for (int slot = begin; slot < end; slot++)
        counts[sliceOf[slot]]++;
}

void CellList::movePoints(const Point* from, int begin, int end, SliceSlots& next, Point* to) const {
    const uint8_t* sliceOf = slices.data();
    for (int slot = begin; slot < end; slot++)
        to[next[sliceOf[slot]]++] = from[slot];
}

// Each piece of the cell is counted and moved by one thread. Within a slice the pieces keep their order.
CellList::SliceSlots CellList::sortIntoSlices(const Workers& workers, const Point* from, int begin, int end,
                                              const Slicing& slicing, Point* to) {
    const int count = end - begin;
    const int pieceSize = findPieceSize(workers, count);
    std::array<Own<SliceSlots>, MOST_PIECES> pieces;
    const int numPieces = (count + pieceSize - 1) / pieceSize;
    std::fill_n(pieces.begin(), numPieces, Own<SliceSlots>{});
    forEachPiece(workers, begin, end,
                 [&](int piece, int first, int last) { countSlots(from, first, last, slicing, pieces[piece]); });
    for (int slice = 0, next = begin; slice < slicing.numSlices; slice++)
        for (int piece = 0; piece < numPieces; piece++)
            next += std::exchange(pieces[piece][slice], next);
    forEachPiece(workers, begin, end,
                 [&](int piece, int first, int last) { movePoints(from, first, last, pieces[piece], to); });
    return pieces[numPieces - 1];
}

void CellList::cut(const Workers& workers, std::vector<Cell>& tree, int cell) {
    const int begin = tree[cell].begin;
    const int end = tree[cell].end;
    bool isInSpare = tree[cell].isInSpare;
    const Point* from = isInSpare ? spare.data() : points.data();
    Bounds bounds = {from[begin].x, from[begin].x};
    std::mutex mutex;
    forEachPiece(workers, begin, end, [&](int /*piece*/, int first, int last) {
        const Bounds own = findBounds(from, first, last);
        const std::lock_guard<std::mutex> lock(mutex);
        bounds.include(own.low);
        bounds.include(own.high);
    });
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

    SliceSlots ends{};
    int numSlices = 2;
    if (widths[axis] < NARROWEST) {
        ends = {begin + (end - begin) / 2, end};
    } else {
        numSlices = countSlices(widths, static_cast<double>(end - begin) / population, MOST_SLICES);
        isInSpare = !isInSpare;
        ends = sortIntoSlices(workers, from, begin, end, {axis, numSlices, bounds.low[axis], numSlices / widths[axis]},
                              isInSpare ? spare.data() : points.data());
    }

    tree[cell].axis = axis;
    tree[cell].firstChild = static_cast<int>(tree.size());
    for (int slice = 0, first = begin; slice < numSlices; first = ends[slice++])
        if (ends[slice] > first)
            tree.push_back({{}, first, ends[slice], 0, 0, 0, isInSpare});
    tree[cell].endChild = static_cast<int>(tree.size());
}

void CellList::cutToLeaves(std::vector<Cell>& tree, int cell) {
    cut(Workers(), tree, cell);
    for (int child = tree[cell].firstChild; child < tree[cell].endChild; child++)
        cutToLeaves(tree, child);
}

void CellList::listLeaves(int cell) {
    if (cells[cell].firstChild == cells[cell].endChild)
        leaves.push_back(cell);
    for (int child = cells[cell].firstChild; child < cells[cell].endChild; child++)
        listLeaves(child);
}

void CellList::setReaches(const std::function<double(int slot)>& findReach) {
    for (auto cell = cells.rbegin(); cell != cells.rend(); ++cell) {
        for (int child = cell->firstChild; child < cell->endChild; child++)
            cell->reach = std::max(cell->reach, cells[child].reach);
        for (int slot = cell->begin; cell->firstChild == cell->endChild && slot < cell->end; slot++)
            cell->reach = std::max(cell->reach, findReach(slot));
    }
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
    const double longest = std::max(reach, cell.reach);
    if (squaredGap > 4 * longest * longest)
        return;
    if (cell.firstChild == cell.endChild)
        found.push_back(&cell);
    for (int child = cell.firstChild; child < cell.endChild; child++) {
        const Bounds& slice = cells[child].bounds;
        if (slice.low[cell.axis] - bounds.high[cell.axis] > longest)
            break;
        if (bounds.low[cell.axis] - slice.high[cell.axis] <= longest)
            search(cells[child], bounds, reach, found);
    }
}

} // namespace DensityPlugin
