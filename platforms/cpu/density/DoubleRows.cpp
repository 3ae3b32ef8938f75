#include "DoubleRows.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

using Block = TileWalk::ExactPairs;
constexpr int BLOCK_SIZE = PairFunction::BLOCK_SIZE;
static_assert(Block::CAPACITY == BLOCK_SIZE);

} // namespace

DoubleRows::DoubleRows(const DensitySettings& settings, const DensityLoops& loops)
    : settings(settings), loops(loops), function(settings) {}

double DoubleRows::computeValue(const Row& row) const {
    double value = 0;
    row.walk.forEachExactPairs(loops, row.tiling, row.atom, false, [&](const Block& block) {
        value = function.addTerms(value, block.squares, block.atoms, block.size);
    });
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
    row.walk.forEachExactPairs(loops, row.tiling, row.atom, false, [&](const Block& block) {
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
