#include "TileWalk.h"

namespace DensityPlugin {

namespace {

using ExactPairs = TileWalk::ExactPairs;
using Visit = std::function<void(const ExactPairs&)>;

void visitAllImages(const Tiling& tiling, int row, const std::vector<int>& atoms, bool hasOwnImages,
                    const Visit& visit) {
    const std::vector<Vec3>& positions = tiling.getPositions();
    ExactPairs pairs;
    pairs.size = 0;
    for (const int atom : atoms) {
        const auto add = [&](const Vec3& vector) {
            if (pairs.size == ExactPairs::CAPACITY) {
                visit(pairs);
                pairs.size = 0;
                InterruptScope::check();
            }
            for (int k = 0; k < 3; k++)
                pairs.vectors[k][pairs.size] = vector[k];
            pairs.squares[pairs.size] = vector.dot(vector);
            pairs.atoms[pairs.size++] = atom;
        };
        if (tiling.getKey(atom) != tiling.getKey(row))
            tiling.getCountedImages().forEach(positions[atom] - positions[row], add);
        else if (hasOwnImages && !tiling.hasGroups())
            tiling.getCountedImages().forEachOwn(add);
    }
    visit(pairs);
}

void visitNearestImages(const Loops& loops, const Tiling& tiling, int row, const std::vector<int>& atoms,
                        const Visit& visit) {
    constexpr int WIDEST_VECTOR = 8;
    const std::vector<Vec3>& positions = tiling.getPositions();
    ExactPairs pairs;
    double* const vectors[3] = {pairs.vectors[0], pairs.vectors[1], pairs.vectors[2]};
    const double origin[3] = {positions[row][0], positions[row][1], positions[row][2]};
    const int key = tiling.getKey(row);
    for (size_t first = 0; first < atoms.size(); first += ExactPairs::CAPACITY) {
        if (first > 0)
            InterruptScope::check();
        int size = 0;
        for (size_t column = first; column < std::min(first + ExactPairs::CAPACITY, atoms.size()); column++) {
            const int atom = pairs.atoms[size] = atoms[column];
            for (int k = 0; k < 3; k++)
                vectors[k][size] = positions[atom][k];
            size += tiling.getKey(atom) != key ? 1 : 0;
        }
        for (double* components : vectors)
            std::fill(components + size, components + std::min(size + WIDEST_VECTOR, ExactPairs::CAPACITY), 0);
        pairs.size = size;
        loops.findNearestImages(tiling.getPlainLattice(), origin, vectors, size, vectors, pairs.squares);
        visit(pairs);
    }
}

} // namespace

int64_t TileWalk::begin(const Tiling& newTiling, const Bounds& tile, double reach) {
    tiling = &newTiling;
    if (std::isfinite(reach))
        tiling->findImagesOfTile(tile, reach, search);
    else
        tiling->findCells(tile, reach, search);
    return countColumns();
}

int64_t TileWalk::countColumns() const {
    int64_t count = 0;
    for (const Run& run : search.runs)
        count += run.end - run.begin;
    return count;
}

Columns TileWalk::reset(int64_t size, Wishes wishes) {
    Columns columns = store.reset(size);
    if (!wishes.hasLabels)
        columns.labels = nullptr;
    return columns;
}

Columns TileWalk::placeRows(const Loops& loops, const CellList::Cell& tile, const Window& window) {
    Columns rows = reset(std::max(tile.end - tile.begin, 2 * CHUNK), {});
    loops.addColumns(tiling->getRows().getArrays(), {tile.begin, tile.end, {}, {}}, window, rows);
    return rows;
}

int TileWalk::add(const Loops& loops, const PointArrays& arrays, const Run& run, const Window& window, Wishes wishes,
                  Columns& columns) const {
    const int first = columns.count;
    Window widened = window;
    widened.reach.distance += static_cast<float>(run.excess * (1 + 1e-6) * window.scale);
    if (run.begin < run.end)
        loops.addColumns(arrays, run, widened, columns);
    if (wishes.hasOwnImages && !tiling->hasGroups() && Vec3(run.shift[0], run.shift[1], run.shift[2]) != Vec3())
        std::fill(columns.keys + first, columns.keys + columns.count, FOREIGN_KEY);
    return first;
}

void TileWalk::forEachExactPairs(const Loops& loops, const Tiling& ownTiling, int atom, bool hasOwnImages,
                                 const Visit& visit) {
    const std::vector<int>& atoms = findAtoms(ownTiling, atom);
    if (ownTiling.getCountedImages().areMany())
        visitAllImages(ownTiling, atom, atoms, hasOwnImages, visit);
    else
        visitNearestImages(loops, ownTiling, atom, atoms, visit);
}

} // namespace DensityPlugin
