#include "AreaTiles.h"
#include "geometry/SpherePoints.h"
#include "openmmdensity/Interrupt.h"
#include <cmath>

namespace DensityPlugin {

namespace {

static_assert(AreaLoops::PATCH == PATCH_SIZE);

constexpr int AREA_TILE = 24;
/** A bound on the rounding of a float separation, relative to the coordinates. */
constexpr double SEPARATION_ERROR = 2.5e-7;
/** With a larger error than this part of its radius, nearly every row would be in doubt. */
constexpr double LARGEST_ERROR = 0.003;
/** Beside a sphere that is so many times as large, squares of squares would leave the range of a float. */
constexpr double LARGEST_RATIO = 1e8;
/** What is added to a patch's angle for the rounding of the tests on it, in radians. */
constexpr double ANGLE_MARGIN = 0.01;

} // namespace

AreaPlan::AreaPlan(const DensitySettings& settings) : settings(settings) {
    const std::vector<Vec3>& directions = settings.spherePoints;
    const int count = static_cast<int>(directions.size());
    double leastCosine = 1;
    for (int first = 0; first < count; first += PATCH_SIZE) {
        const auto direction = [&](int k) { return directions[std::min(first + k, count - 1)]; };
        Vec3 centre;
        for (int k = 0; k < PATCH_SIZE; k++)
            centre += direction(k);
        centre /= std::sqrt(centre.dot(centre));
        for (int k = 0; k < PATCH_SIZE; k++)
            leastCosine = std::min(leastCosine, centre.dot(direction(k)));
        for (int axis = 0; axis < 3; axis++) {
            centres[axis].push_back(static_cast<float>(centre[axis]));
            for (int k = 0; k < PATCH_SIZE; k++)
                points[axis].push_back(static_cast<float>(direction(k)[axis]));
        }
    }
    const double angle = std::min(std::acos(std::max(leastCosine, -1.0)) + ANGLE_MARGIN, M_PI);
    sphere = {{points[0].data(), points[1].data(), points[2].data()},
              {centres[0].data(), centres[1].data(), centres[2].data()},
              count,
              static_cast<float>(std::cos(angle)),
              static_cast<float>(std::sin(angle))};
}

Columns AreaTiles::collectColumns(const AreaPlan& plan, const CellList::Cell& tile, double scale,
                                  Scratch& scratch) const {
    const Window window = tiling.makeWindow(tile.bounds, scale, tiling.getReach(tile));
    const int64_t capacity = scratch.walk.begin(tiling, tile.bounds, tiling.getReach(tile));
    if (capacity > Limits::rowLength)
        fail("an atom's sphere meets about ", capacity, " others, and the limit is ", Limits::rowLength,
             "; check that the radii, the probe and the box are all in nm");
    PointArrays arrays = tiling.getColumns().getArrays();
    arrays.coefficients = columnRadii.data();
    const Columns columns = scratch.walk.collect(plan.loops, arrays, window, {false, true}, TileWalk::ignoreRun);
    scratch.caps.resize((size_t{1} * columns.count + PADDING) * AreaLoops::SCRATCH_PER_COLUMN);
    return columns;
}

void AreaTiles::compute(const AreaPlan& plan, const Workers& workers, const std::vector<Vec3>& positions,
                        const Lattice& lattice, double* values) {
    const DensitySettings& settings = plan.settings;
    const PointSet& set = settings.points;
    const ExactAreas exact(settings, positions, lattice);
    tiling.build(workers, positions, lattice, set, set.particles, set.hasOneSet() ? set.particles : set.sources,
                 settings.range, AREA_TILE);
    tiling.setOwnRanges([&settings](int atom) { return 2 * settings.coefficients[atom]; });
    const double scale = 1 / settings.range;
    columnRadii.clear();
    for (const int atom : tiling.getColumns().atoms)
        columnRadii.push_back(static_cast<float>(settings.coefficients[atom] * scale));
    columnRadii.resize(columnRadii.size() + PADDING);
    scratches.resize(workers.size());

    const Tiling::Side& rows = tiling.getRows();
    const double nanoseconds = (500.0 + plan.sphere.numPoints) * rows.cells.size();
    workers.forEach(rows.cells.getNumLeaves(), nanoseconds, [&](int64_t leaf, int worker) {
        Scratch& scratch = scratches[worker];
        const CellList::Cell& tile = rows.cells.getLeaf(leaf);
        const double error = SEPARATION_ERROR * tiling.getFloatSize(tile.bounds);
        const bool isFloat = !tiling.hasStrays() && error < LARGEST_ERROR * tiling.getReach(tile);
        const Columns columns = isFloat ? collectColumns(plan, tile, scale, scratch) : Columns{};
        for (int slot = tile.begin; slot < tile.end; slot++) {
            if (int64_t{columns.count} * plan.sphere.numPoints > INT32_MAX / 256)
                InterruptScope::check();
            const int atom = rows.atoms[slot];
            const double radius = settings.coefficients[atom];
            int numExposed = radius == 0 ? 0 : AreaLoops::IN_DOUBT;
            if (isFloat && error < LARGEST_ERROR * radius && settings.range < LARGEST_RATIO * radius) {
                const Vec3 x = (rows.cells.getPosition(slot) - tile.bounds.getCentre()) * scale;
                const AreaRow row = {{static_cast<float>(x[0]), static_cast<float>(x[1]), static_cast<float>(x[2])},
                                     rows.keys[slot],
                                     static_cast<float>(radius * scale),
                                     static_cast<float>(error / radius)};
                numExposed = plan.loops.countExposed(plan.sphere, columns, row, scratch.caps.data());
            }
            values[rows.cells.members[slot]] = numExposed == AreaLoops::IN_DOUBT
                                                   ? exact.compute(atom, scratch.walk.findAtoms(tiling, atom))
                                                   : exact.toArea(atom, numExposed);
        }
    });
}

} // namespace DensityPlugin
