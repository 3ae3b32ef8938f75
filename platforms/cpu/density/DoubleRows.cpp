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
void DoubleRows::forEachBlock(const Row& row, Visit&& visit) const {
    Block block;
    double* const vectors[3] = {block.vectors[0], block.vectors[1], block.vectors[2]};
    const Vec3& x = row.positions[row.atom];
    const double origin[3] = {x[0], x[1], x[2]};
    const int key = settings.points.getKey(row.atom);
    for (size_t first = 0; first < row.columns.size(); first += BLOCK_SIZE) {
        if (first > 0)
            InterruptScope::check();
        int size = 0;
        for (size_t column = first; column < std::min(first + BLOCK_SIZE, row.columns.size()); column++) {
            const int atom = block.atoms[size] = row.columns[column];
            for (int k = 0; k < 3; k++)
                vectors[k][size] = row.positions[atom][k];
            size += settings.points.getKey(atom) != key ? 1 : 0;
        }
        for (int k = 0; k < 3; k++)
            std::fill(vectors[k] + size, vectors[k] + std::min(size + 8, BLOCK_SIZE), 0);
        block.size = size;
        loops.findNearestImages(row.lattice, origin, vectors, size, vectors, block.squares);
        visit(block);
    }
}

double DoubleRows::computeValue(const Row& row) const {
    double value = 0;
    forEachBlock(row, [&](Block& block) { value = function.addTerms(value, block.squares, block.atoms, block.size); });
    return value;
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
