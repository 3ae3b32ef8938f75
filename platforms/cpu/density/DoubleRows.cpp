#include "DoubleRows.h"
#include "openmmdensity/Interrupt.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

constexpr int BLOCK_SIZE = PairFunction::BLOCK_SIZE;

} // namespace

/** Some of a row's pairs. */
struct DoubleRows::Block {
    int size;
    int atoms[BLOCK_SIZE];
    double vectors[3][BLOCK_SIZE], squares[BLOCK_SIZE];
};

DoubleRows::DoubleRows(const DensitySettings& settings, const DensityLoops& loops)
    : settings(settings), loops(loops), function(settings) {}

template <class Visit>
void DoubleRows::forEachBlockOfImages(const Row& row, Visit&& visit) const {
    const std::vector<Vec3>& positions = row.tiling.getPositions();
    Block block;
    block.size = 0;
    for (const int atom : row.columns) {
        if (settings.points.getKey(atom) == settings.points.getKey(row.atom))
            continue;
        row.tiling.getCountedImages().forEach(positions[atom] - positions[row.atom], [&](const Vec3& vector) {
            if (block.size == BLOCK_SIZE) {
                visit(block);
                block.size = 0;
                InterruptScope::check();
            }
            for (int k = 0; k < 3; k++)
                block.vectors[k][block.size] = vector[k];
            block.squares[block.size] = vector.dot(vector);
            block.atoms[block.size++] = atom;
        });
    }
    visit(block);
}

template <class Visit>
void DoubleRows::forEachBlock(const Row& row, Visit&& visit) const {
    if (row.tiling.getCountedImages().areMany())
        return forEachBlockOfImages(row, visit);
    const std::vector<Vec3>& positions = row.tiling.getPositions();
    Block block;
    double* const vectors[3] = {block.vectors[0], block.vectors[1], block.vectors[2]};
    const Vec3& x = positions[row.atom];
    const double origin[3] = {x[0], x[1], x[2]};
    const int key = settings.points.getKey(row.atom);
    for (size_t first = 0; first < row.columns.size(); first += BLOCK_SIZE) {
        if (first > 0)
            InterruptScope::check();
        int size = 0;
        for (size_t column = first; column < std::min(first + BLOCK_SIZE, row.columns.size()); column++) {
            const int atom = block.atoms[size] = row.columns[column];
            for (int k = 0; k < 3; k++)
                vectors[k][size] = positions[atom][k];
            size += settings.points.getKey(atom) != key ? 1 : 0;
        }
        for (int k = 0; k < 3; k++)
            std::fill(vectors[k] + size, vectors[k] + std::min(size + 8, BLOCK_SIZE), 0);
        block.size = size;
        loops.findNearestImages(row.tiling.getPlainLattice(), origin, vectors, size, vectors, block.squares);
        visit(block);
    }
}

double DoubleRows::computeValue(const Row& row) const {
    double value = 0;
    forEachBlock(row, [&](Block& block) { value = function.addTerms(value, block.squares, block.atoms, block.size); });
    return value;
}

void DoubleRows::addOwnImages(const Tiling& tiling, double* values) const {
    const PointSet& points = settings.points;
    std::vector<double> squares;
    if (points.groups.empty() && tiling.getCountedImages().areMany())
        tiling.getCountedImages().forEachOwn([&](const Vec3& vector) { squares.push_back(vector.dot(vector)); });
    if (squares.empty())
        return;
    std::vector<bool> isSource(tiling.getPositions().size());
    for (const int atom : points.sources)
        isSource[atom] = true;
    for (size_t row = 0; row < points.particles.size(); row++) {
        const int atom = points.particles[row];
        for (size_t first = 0; isSource[atom] && first < squares.size(); first += BLOCK_SIZE) {
            int atoms[BLOCK_SIZE];
            const auto count = static_cast<int>(std::min<size_t>(BLOCK_SIZE, squares.size() - first));
            std::fill_n(atoms, count, atom);
            values[row] = function.addTerms(values[row], &squares[first], atoms, count);
        }
    }
}

Vec3 DoubleRows::computeForce(const Row& row, const Pull& pull) const {
    const double rowWeight = pull.rowsAreParticles ? pull.weights[row.atom] : 0;
    Vec3 force;
    forEachBlock(row, [&](Block& block) {
        int rowAtoms[BLOCK_SIZE];
        double slopes[BLOCK_SIZE];
        if (!pull.rowsAreParticles)
            std::fill_n(rowAtoms, block.size, row.atom);
        function.computeSlopes(block.squares, pull.rowsAreParticles ? block.atoms : rowAtoms, block.size, slopes);
        for (int k = 0; k < block.size; k++) {
            const double weight = rowWeight + (pull.columnsAreParticles ? pull.weights[block.atoms[k]] : 0);
            force += Vec3(block.vectors[0][k], block.vectors[1][k], block.vectors[2][k]) * (weight * slopes[k]);
        }
    });
    return force;
}

} // namespace DensityPlugin
