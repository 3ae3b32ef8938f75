#include "PairSums.h"
#include "bias/Bias.h"
#include <algorithm>
#include <cmath>
#include <limits>

namespace DensityPlugin {

namespace {

constexpr double INFINITE = std::numeric_limits<double>::infinity();
/** The rows in a tile. Long-ranged tiles are larger, since each one converts every column. */
constexpr int SHORT_RANGED_TILE = 24, LONG_RANGED_TILE = MOST_ROWS / 2;
/** Float coordinates resolve a length to 1e-5 of itself if they are at most this many times as large. */
constexpr double RESOLUTION = 128;
/** The rounding error of a float distance, relative to the coordinates. */
constexpr double FLOAT_ERROR = 1e-7;
/** Fewer points than this gain nothing from using each distance twice. */
constexpr size_t FEWEST_SYMMETRIC_POINTS = 512;

std::vector<int> sortByKey(std::vector<int> atoms, const PointSet& points) {
    const auto precedes = [&](int a, int b) { return points.getKey(a) < points.getKey(b); };
    if (!std::is_sorted(atoms.begin(), atoms.end(), precedes))
        std::stable_sort(atoms.begin(), atoms.end(), precedes);
    return atoms;
}

bool isRectangular(const Lattice& lattice) {
    for (int k = 0; k < 3; k++) {
        const Vec3& v = lattice.getBasis()[k];
        if (!(v[k] > 0) || v[(k + 1) % 3] != 0 || v[(k + 2) % 3] != 0)
            return false;
    }
    return true;
}

} // namespace

DensityPlan::DensityPlan(const DensitySettings& settings, const DensityLoops& loops)
    : settings(settings), loops(loops), doubleRows(settings, loops), table(tabulateTerm(settings, loops.tableShape)),
      hasOneSet(settings.points.hasOneSet()), particlesByKey(sortByKey(settings.points.particles, settings.points)),
      sourcesByKey(sortByKey(settings.points.sources, settings.points)), detail(settings.bounds.detail),
      widestTile(detail > 0 ? 2 * RESOLUTION * detail - settings.bounds.core : INFINITE) {
    if (settings.isArea())
        areas.emplace(settings);
    if (settings.type.isLogProduct())
        partners = settings.countPartners();
    isSymmetricProduct = settings.isProduct() && hasOneSet && settings.points.groups.empty() &&
                         partners.size() >= FEWEST_SYMMETRIC_POINTS;
}

ScaledMeasure DensityPlan::scaleMeasure(double scale) const {
    ScaledMeasure scaled = {
        settings.type.kind,        settings.numbers,
        settings.isWeighted,       settings.jumpsAtCutoff,
        table ? &*table : nullptr, loops.tableShape.numPieces / ((settings.range - settings.numbers.d0) * scale)};
    scaled.numbers.threshold = std::min<double>(settings.numbers.threshold * scale * scale, 1e30);
    scaled.numbers.d0 *= scale;
    scaled.numbers.inverseR0 /= scale;
    return scaled;
}

float DensityPlan::scaleCoefficient(int atom, double scale) const {
    if (settings.coefficients.empty())
        return 0;
    const double coefficient = settings.coefficients[atom];
    return static_cast<float>(settings.type.usesRadii ? coefficient / scale / scale : coefficient);
}

void PairSums::arrange(const DensityPlan& plan, const Workers& workers, const std::vector<Vec3>& positions,
                       const Lattice& lattice, bool rowsAreParticles) {
    const DensitySettings& settings = plan.settings;
    const bool isLongRanged = settings.range == INFINITE;
    const std::vector<int>& rows = rowsAreParticles ? settings.points.particles : settings.points.sources;
    const std::vector<int>& byKey = rowsAreParticles ? plan.sourcesByKey : plan.particlesByKey;
    // Few rows make small tiles, so that there are tasks for every thread.
    const int tileSize =
        isLongRanged ? std::clamp(static_cast<int>(rows.size()) / 16, 8, LONG_RANGED_TILE) : SHORT_RANGED_TILE;
    const bool isShared = isLongRanged ? plan.isSymmetricProduct : plan.hasOneSet;
    tiling.build(workers, positions, lattice, settings.points, rows, isShared ? rows : byKey, settings.range, tileSize);
    if (settings.type.usesRadii && !isLongRanged)
        tiling.setOwnRanges([&settings](int atom) {
            const bool isProbe = atom >= settings.points.numAtoms;
            return isProbe || settings.coefficients[atom] == 0
                       ? Limits::smallestLength
                       : std::min(std::sqrt(settings.getSquaredRange(atom)), settings.range);
        });

    images = Images::Given;
    scale = 1 / plan.detail;
    if (isLongRanged) {
        Bounds bounds = tiling.getRows().cells.getBounds();
        bounds.include(tiling.getColumns().cells.getBounds().low);
        bounds.include(tiling.getColumns().cells.getBounds().high);
        const double longest = std::sqrt((bounds.high - bounds.low).dot(bounds.high - bounds.low));
        if (!lattice.hasSingleImage(longest))
            images = isRectangular(lattice) ? Images::Rectangular : Images::Skewed;
        scale = FLOAT_SPAN / longest;
    }
    usesFloat = usesFloat && plan.widestTile >= 0 && !tiling.hasStrays() && scale < 1e150;
    // A length of the formula must not leave the range of a float.
    const double inverseR0 = settings.numbers.inverseR0 / scale;
    usesFloat = usesFloat && (inverseR0 == 0 || settings.isProduct() || (inverseR0 > 1e-20 && inverseR0 < 1e20));

    columnCoefficients.clear();
    if (!settings.coefficients.empty()) {
        for (const int atom : tiling.getColumns().atoms)
            columnCoefficients.push_back(rowsAreParticles ? plan.scaleCoefficient(atom, scale) : 0);
        columnCoefficients.resize(columnCoefficients.size() + PADDING);
    }
}

void PairSums::sumInFloat(const DensityPlan& plan, const CellList::Cell& tile, const PointArrays& arrays,
                          const Pull* pull, Scratch& scratch) const {
    const DensitySettings& settings = plan.settings;
    const ScaledMeasure measure = plan.scaleMeasure(scale);
    Window window = tiling.makeWindow(tile.bounds, scale, tiling.getReach(tile));
    window.images = images;
    window.reach.distance = std::min(window.reach.distance, 1e15F);

    const int numRows = tile.end - tile.begin;
    scratch.walk.begin(tiling, tile.bounds, tiling.getReach(tile));
    const Columns own = scratch.walk.placeRows(plan.loops, tile, window);
    scratch.rows.resize(numRows);
    for (int k = 0; k < numRows; k++) {
        DensityRow& row = scratch.rows[k];
        const float far = std::numeric_limits<float>::max();
        row = {{own.x[0][k], own.x[1][k], own.x[2][k]}, own.keys[k], 0, 0, far, far, {}};
        const int atom = tiling.getRows().atoms[tile.begin + k];
        if (pull == nullptr)
            row.sum[0] = settings.isProduct() ? 1 : 0;
        else if (pull->rowsAreParticles)
            row.weight = static_cast<float>(pull->weights[atom] / weightUnit);
        else
            row.coefficient = plan.scaleCoefficient(atom, scale);
    }

    scratch.walk.forEachChunk(plan.loops, arrays, window, {}, TileWalk::ignoreRun, [&](Columns& columns) {
        if (settings.range == INFINITE && !plan.isSymmetricProduct) {
            columns.lowestKey = columns.keys[0];
            columns.highestKey = columns.keys[columns.count - 1];
        }
        if (pull != nullptr)
            plan.loops.addForces(measure, window, columns, scratch.rows.data(), numRows);
        else if (settings.isProduct())
            plan.loops.multiply(window, columns, scratch.rows.data(), numRows);
        else
            plan.loops.addValues(measure, window, columns, scratch.rows.data(), numRows);
    });
}

template <class Finish>
void PairSums::sumTiles(const DensityPlan& plan, const Workers& workers, const Pull* pull, Finish&& finish) {
    const CellList& rows = tiling.getRows().cells;
    PointArrays arrays = tiling.getColumns().getArrays();
    arrays.coefficients = columnCoefficients.empty() ? nullptr : columnCoefficients.data();
    arrays.weights = pull == nullptr ? nullptr : columnWeights.data();
    const bool hasLogarithms = pull == nullptr && !plan.partners.empty();
    const double pairs = static_cast<double>(rows.size()) * tiling.getColumns().cells.size();
    scratches.resize(workers.size());

    workers.forEach(rows.getNumLeaves(), pairs * (usesFloat ? 0.2 : 5), [&](int64_t leaf, int worker) {
        Scratch& scratch = scratches[worker];
        const CellList::Cell& tile = rows.getLeaf(leaf);
        const double size = tiling.getFloatSize(tile.bounds);
        const bool isFloat = usesFloat && size <= plan.widestTile;
        if (isFloat)
            sumInFloat(plan, tile, arrays, pull, scratch);
        // A slope, or even a term, may jump at the cutoff.
        const double range = plan.settings.range * scale;
        const double cutoffMargin = range < INFINITE ? 10 * FLOAT_ERROR * range * (range + size * scale) : 0;
        const double leastMean = findLeastMeanLogarithm(size * scale);
        const auto isAccurate = [&](int slot) {
            const DensityRow& row = scratch.rows[slot - tile.begin];
            const int terms = hasLogarithms ? plan.partners[rows.members[slot]] : INT32_MAX;
            if (hasLogarithms && plan.settings.isProduct() && row.sum[1] < leastMean * terms)
                return false;
            const double closest = std::max(size * scale / std::min(RESOLUTION, terms / 2.0), 1 / FLOAT_SPAN);
            return terms >= FEWEST_FLOAT_TERMS && row.nearest > closest * closest &&
                   row.nearestToCutoff > cutoffMargin && std::isfinite(row.sum[0] + row.sum[1] + row.sum[2]);
        };
        for (int slot = tile.begin; slot < tile.end; slot++)
            finish(slot, isFloat && isAccurate(slot) ? &scratch.rows[slot - tile.begin] : nullptr, scratch.walk);
    });
}

void PairSums::computeSymmetricProduct(const DensityPlan& plan, const Workers& workers,
                                       const std::vector<Vec3>& positions, const Lattice& lattice, double* values) {
    symmetricProduct.compute(workers, {plan.loops, positions, lattice, tiling, images, scale});
    const Tiling::Side& rows = tiling.getRows();
    const double logUnit = std::log(scale) + plan.settings.getLogUnit();
    std::vector<int> spoiled;
    for (int slot = 0; slot < rows.cells.size(); slot++) {
        values[rows.cells.members[slot]] = symmetricProduct.getLogarithm(slot) - (rows.cells.size() - 1) * logUnit;
        if (!symmetricProduct.isAccurate(slot))
            spoiled.push_back(slot);
    }
    scratches.resize(workers.size());
    const auto numSpoiled = static_cast<int64_t>(spoiled.size());
    workers.forEach(numSpoiled, 10.0 * rows.cells.size() * numSpoiled, [&](int64_t k, int worker) {
        values[rows.cells.members[spoiled[k]]] =
            plan.doubleRows.computeValue({rows.atoms[spoiled[k]], tiling, scratches[worker].walk});
    });
}

void PairSums::computeValues(const DensityPlan& plan, const Workers& workers, const std::vector<Vec3>& positions,
                             const Lattice& lattice, double* values) {
    if (plan.areas)
        return areaTiles.compute(*plan.areas, workers, positions, lattice, values);
    usesFloat = true;
    arrange(plan, workers, positions, lattice, true);
    if (plan.isSymmetricProduct && usesFloat)
        return computeSymmetricProduct(plan, workers, positions, lattice, values);
    const Tiling::Side& rows = tiling.getRows();
    const DensitySettings& settings = plan.settings;
    const bool isProduct = settings.isProduct();
    const double logUnit = isProduct ? std::log(scale) + settings.getLogUnit() : 0;
    const double unit = settings.weightUnit * std::pow(scale, -settings.type.getDimension());
    const auto finish = [&](int slot, const DensityRow* row, TileWalk& walk) {
        const int member = rows.cells.members[slot];
        const int atom = rows.atoms[slot];
        if (row == nullptr)
            values[member] = plan.doubleRows.computeValue({atom, tiling, walk});
        else if (isProduct)
            values[member] = (std::log(row->sum[0]) + row->sum[1] * M_LN2) / 2 - plan.partners[member] * logUnit;
        else
            values[member] = row->sum[0] * unit;
    };
    sumTiles(plan, workers, nullptr, finish);
    const double leastPeak = settings.bounds.leastPeak * settings.weightUnit;
    if (usesFloat && leastPeak > 0 &&
        std::all_of(values, values + rows.cells.size(), [&](double value) { return std::abs(value) < leastPeak; })) {
        usesFloat = false;
        sumTiles(plan, workers, nullptr, finish);
    }
    plan.doubleRows.addOwnImages(tiling, values);
}

void PairSums::pullRows(const DensityPlan& plan, const Workers& workers, const Pull& pull, std::vector<Vec3>& forces) {
    columnWeights.clear();
    for (const int atom : tiling.getColumns().atoms)
        columnWeights.push_back(pull.columnsAreParticles ? static_cast<float>(pull.weights[atom] / weightUnit) : 0);
    columnWeights.resize(columnWeights.size() + PADDING);
    const double unit = weightUnit * plan.settings.weightUnit * std::pow(scale, 1 - plan.settings.type.getDimension());
    sumTiles(plan, workers, &pull, [&](int slot, const DensityRow* row, TileWalk& walk) {
        const int atom = tiling.getRows().atoms[slot];
        if (row != nullptr)
            forces[atom] += Vec3(row->sum[0], row->sum[1], row->sum[2]) * unit;
        else
            forces[atom] += plan.doubleRows.computeForce({atom, tiling, walk}, pull);
    });
}

void PairSums::addForces(const DensityPlan& plan, const Workers& workers, const std::vector<Vec3>& positions,
                         const Lattice& lattice, const std::vector<double>& particleWeights,
                         std::vector<Vec3>& forces) {
    std::vector<double> weights(positions.size());
    weightUnit = std::numeric_limits<double>::min();
    for (size_t k = 0; k < particleWeights.size(); k++) {
        const int atom = plan.settings.points.particles[k];
        if (!std::isfinite(particleWeights[k]) && !plan.settings.points.sources.empty())
            failBadForce(atom);
        weights[atom] = particleWeights[k];
        weightUnit = std::max(weightUnit, std::abs(weights[atom]));
    }
    // Nothing is scattered: the sources collect their own forces. One pass does both if a pair's slope is symmetric.
    const bool isSymmetric = plan.hasOneSet && plan.settings.coefficients.empty();
    pullRows(plan, workers, {weights, true, isSymmetric}, forces);
    if (!isSymmetric) {
        arrange(plan, workers, positions, lattice, false);
        pullRows(plan, workers, {weights, false, true}, forces);
    }
}

} // namespace DensityPlugin
