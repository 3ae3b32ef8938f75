#include "DoubleRows.h"
#include "density/Formulas.h"
#include "openmmdensity/Interrupt.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

using F = Formulas<double>;
using Kind = Measure::Kind;

constexpr int BLOCK_SIZE = 512;

} // namespace

/** Some of a row's pairs. */
struct DoubleRows::Block {
    int size;
    int atoms[BLOCK_SIZE];
    double vectors[3][BLOCK_SIZE], squares[BLOCK_SIZE], distances[BLOCK_SIZE], numbers[BLOCK_SIZE];
};

DoubleRows::DoubleRows(const DensitySettings& settings, const DensityLoops& loops) : settings(settings), loops(loops) {
    if (settings.measure.getKind() == Kind::Custom) {
        custom = parseCustomMeasure(settings.measure.getExpression());
        customDerivative = custom->differentiate("r");
    }
}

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

void DoubleRows::evaluate(const Expression& expression, Block& block) const {
    const double* distances = block.distances;
    loops.takeRoots(block.squares, block.size, block.distances);
    expression.evaluate(&distances, block.size, block.numbers);
}

double DoubleRows::computeValue(const Row& row) const {
    const Kind kind = settings.measure.getKind();
    const F::MeasureConstants constants = F::loadConstants(settings.numbers);
    const double logUnit = kind == Kind::DistanceProduct ? std::log(*settings.measure.findParameter("lengthUnit")) : 0;
    double value = 0;
    forEachBlock(row, [&](Block& block) {
        if (custom)
            evaluate(*custom, block);
        double sum = value;
        for (int k = 0; k < block.size; k++) {
            const double r2 = block.squares[k];
            if (kind == Kind::Custom)
                sum += r2 < constants.threshold ? block.numbers[k] : 0;
            else if (kind == Kind::DistanceProduct)
                sum += F::distanceProductTerm(r2) - logUnit;
            else if (kind == Kind::DistanceSum)
                sum += F::distanceSumTerm(r2);
            else if (kind == Kind::InverseSquare)
                sum += F::inverseSquareTerm(r2);
            else if (kind == Kind::Coordination)
                sum += F::coordinationTerm(r2, constants);
            else
                sum = F::gaussianCombine(sum, F::gaussianTerm(r2, settings.sharpness[block.atoms[k]], constants));
        }
        value = sum;
    });
    return value;
}

Vec3 DoubleRows::computeForce(const Row& row, const Pull& pull) const {
    const Kind kind = settings.measure.getKind();
    const F::MeasureConstants constants = F::loadConstants(settings.numbers);
    const double rowWeight = pull.rowsAreParticles ? pull.weights[row.atom] : 0;
    Vec3 force;
    forEachBlock(row, [&](Block& block) {
        if (custom)
            evaluate(*customDerivative, block);
        for (int k = 0; k < block.size; k++) {
            const double r2 = block.squares[k];
            const int atom = block.atoms[k];
            double slope = 0;
            if (kind == Kind::Custom)
                slope = r2 > 0 && r2 < constants.threshold ? block.numbers[k] / block.distances[k] : 0;
            else if (kind == Kind::DistanceProduct)
                slope = F::distanceProductSlope(r2);
            else if (kind == Kind::DistanceSum)
                slope = F::distanceSumSlope(r2);
            else if (kind == Kind::InverseSquare)
                slope = F::inverseSquareSlope(r2);
            else if (kind == Kind::Coordination)
                slope = F::coordinationSlope(r2, constants);
            else
                slope = F::gaussianSlope(r2, settings.sharpness[pull.rowsAreParticles ? atom : row.atom], constants);
            const double weight = rowWeight + (pull.columnsAreParticles ? pull.weights[atom] : 0);
            force += Vec3(block.vectors[0][k], block.vectors[1][k], block.vectors[2][k]) * (weight * slope);
        }
    });
    return force;
}

} // namespace DensityPlugin
