#include "HostElectrostaticsKernel.h"
#include "WholeMolecules.h"
#include "openmmdensity/Interrupt.h"
#include "support/Memory.h"
#include <algorithm>
#include <numeric>

namespace DensityPlugin {

using namespace Poisson;

namespace {

/** Rough costs in nanoseconds, which only decide if threads are woken. */
constexpr double PER_PAIR = 10, PER_NODE = 10, PER_ATOM = 1e4;
/** Vector loops may read and write this far past the end of an array. */
constexpr int SPARE_FLOATS = 16;

Vec3 findPlace(const Site& site, const std::vector<Vec3>& positions) {
    return site.atom < 0 ? Vec3(site.x[0], site.x[1], site.x[2]) : positions[site.atom];
}

/** At least four evenly spaced places from the first node of a line to the last, at most `stride` steps apart. */
struct Knots {
    Knots(int numNodes, double stride)
        : count(std::max(4, static_cast<int>(std::ceil((numNodes - 1) / stride)) + 1)),
          spacing((numNodes - 1.0) / (count - 1)) {}

    /** The value at a node, of the cubic through the nearest four. Their values lie `pitch` apart. */
    double interpolate(int node, const double* values, int64_t pitch) const {
        const int first = std::clamp(static_cast<int>(node / spacing) - 1, 0, count - 4);
        const double t = node / spacing - first;
        values += first * pitch;
        return (t - 2) * (t - 3) * (t * values[pitch] / 2 - (t - 1) * values[0] / 6) +
               t * (t - 1) * ((t - 2) * values[3 * pitch] / 6 - (t - 3) * values[2 * pitch] / 2);
    }

    int count;
    double spacing;
};

std::array<double, 3> locatePoint(const PlacedGrid& map, int i, int j, int k) {
    return {map.origin[0] + i * map.spacing[0], map.origin[1] + j * map.spacing[1], map.origin[2] + k * map.spacing[2]};
}

/** The sum of five slices of a table, each of SIZE numbers. */
template <int SIZE>
std::array<float, SIZE> contract(const Overlap& overlap, const float* table) {
    std::array<float, SIZE> sum{};
    for (int slice = 0; slice < 5; slice++)
        for (int k = 0; k < SIZE; k++)
            sum[k] += overlap.weights[slice] * table[overlap.distances[slice] * SIZE + k];
    return sum;
}

/** Adds charge * correctPotential to the near points of a map's plane. They share the sums along x, and a row along y.
 */
void correctPlane(const PlacedGrid& map, int i, const std::array<double, 3>& x, float charge, double* values) {
    if (std::abs(locatePoint(map, i, 0, 0)[0] - x[0]) >= NEAR_STEPS)
        return;
    const Place centre = {static_cast<float>(x[0] - map.origin[0]), static_cast<float>(x[1] - map.origin[1]),
                          static_cast<float>(x[2] - map.origin[2])};
    const Region region = findRegion(map.nodes, centre.data(), NEAR_STEPS + 1);
    const Stencil from = makeSpline(x.data());
    const auto findOverlapAt = [&](int axis, int j, int k) {
        const Stencil at = makeParabola(locatePoint(map, i, j, k).data(), -1);
        return overlapStencils(&at, &from, axis);
    };
    std::vector<Overlap> columns(region.size[2]);
    for (int k = 0; k < region.size[2]; k++)
        columns[k] = findOverlapAt(2, 0, region.first[2] + k);
    const auto plane = contract<GREEN_SIZE * GREEN_SIZE>(findOverlapAt(0, 0, 0), getGreenFunction());
    for (int j = region.first[1]; j < region.first[1] + region.size[1]; j++) {
        const auto row = contract<GREEN_SIZE>(findOverlapAt(1, j, 0), plane.data());
        for (int k = region.first[2]; k < region.first[2] + region.size[2]; k++)
            if (const double r2 = findSquaredDistance(locatePoint(map, i, j, k).data(), x.data());
                r2 < NEAR_STEPS * NEAR_STEPS)
                values[findNode(map.nodes, i, j, k)] +=
                    charge * (invertDistance(r2) - contract<1>(columns[k - region.first[2]], row.data())[0]);
    }
}

} // namespace

void HostElectrostaticsKernel::configure(std::shared_ptr<const ElectrostaticsSettings> newSettings) {
    settings = std::move(newSettings);
    medium = settings->model->medium;
    gather.setPoints(settings->points);
}

void HostElectrostaticsKernel::runTasks(int64_t count, double /*nanoseconds*/,
                                        const std::function<void(int64_t)>& task) const {
    for (int64_t index = 0; index < count; index++) {
        InterruptScope::check();
        task(index);
    }
}

TaskRunner HostElectrostaticsKernel::getRunner(double nanoseconds) const {
    return [this, nanoseconds](int64_t count, const std::function<void(int64_t)>& task) {
        runTasks(count, nanoseconds, task);
    };
}

void HostElectrostaticsKernel::sumCoulomb(const Input& input, Vec3* places, SiteValues* sums) {
    // A task is some sites of one frame, which it gathers for itself.
    constexpr int64_t SITES_PER_TASK = 16;
    const auto numSites = static_cast<int64_t>(settings->sites.size());
    const int64_t perFrame = (numSites + SITES_PER_TASK - 1) / SITES_PER_TASK;
    const auto numPairs = static_cast<double>(input.getNumFrames() * numSites) * settings->atoms.size();
    runTasks(input.getNumFrames() * perFrame, PER_PAIR * numPairs, [&](int64_t task) {
        const int64_t frame = task / perFrame;
        const int64_t first = task % perFrame * SITES_PER_TASK;
        std::vector<Vec3> x;
        gather.gather(input, frame, x);
        const WholeMolecules molecules(*settings, x, input.getLattice(frame));
        for (int64_t index = first; index < std::min(numSites, first + SITES_PER_TASK); index++) {
            const Site& site = settings->sites[index];
            const Vec3 place = places[frame * numSites + index] = findPlace(site, x);
            sums[frame * numSites + index] = molecules.sumCoulomb(site, place);
        }
    });
}

SoluteFrame HostElectrostaticsKernel::loadFrame(const Input& frame) {
    gather.gather(frame, 0, positions);
    SoluteFrame solute = {positions[settings->atoms[0]], positions[settings->atoms[0]], {}};
    for (const int atom : settings->atoms) {
        for (int axis = 0; axis < 3; axis++) {
            solute.low[axis] = std::min(solute.low[axis], positions[atom][axis]);
            solute.high[axis] = std::max(solute.high[axis], positions[atom][axis]);
        }
    }
    for (const Site& site : settings->sites)
        solute.sites.push_back(findPlace(site, positions));
    return solute;
}

std::vector<Vec3> HostElectrostaticsKernel::copyAtoms() {
    std::vector<Vec3> copy;
    copy.reserve(settings->atoms.size());
    for (const int atom : settings->atoms)
        copy.push_back(positions[atom]);
    return copy;
}

void HostElectrostaticsKernel::placeAtoms(const Vec3& origin) {
    atoms.clear();
    for (size_t k = 0; k < settings->atoms.size(); k++) {
        const Vec3 x = positions[settings->atoms[k]] - origin;
        atoms.push_back({{x[0], x[1], x[2]}, static_cast<float>(settings->radii[k]), 0});
    }
}

std::array<double, 3> HostElectrostaticsKernel::locate(int atom) const {
    return {atoms[atom].x[0] / step, atoms[atom].x[1] / step, atoms[atom].x[2] / step};
}

void HostElectrostaticsKernel::findDepths(const Vec3& origin, const std::vector<Place>& points, float* depths) {
    placeAtoms(origin);
    const HostSurface surface(atoms, medium, DEPTH_RANGE, getRunner(PER_ATOM * atoms.size()));
    runTasks(static_cast<int64_t>(points.size()), PER_PAIR * points.size() * atoms.size(),
             [&](int64_t index) { depths[index] = surface.findDepthAt(points[index]); });
}

void HostElectrostaticsKernel::buildMaps(const PlacedGrid& placed, bool willSolve) {
    const size_t count = countNodes(placed.nodes);
    if (3 * count > edges.capacity() || (willSolve && count > potential.capacity())) {
        // Three edges, the cover and the nearness; and the screening, the sources and the potential.
        const size_t perNode = 5 * sizeof(float) + (willSolve ? 3 * sizeof(float) + getSolverBytes() : 0);
        for (NodeArray* array : {&edges, &cover, &nearness, &screening, &sources, &potential})
            NodeArray().swap(*array);
        requireHostMemory(static_cast<double>(count * perNode), describeGrid(placed.nodes), GRID_REMEDY);
    }
    grid = placed.nodes;
    step = placed.spacing[0];
    fitArray(edges, 3 * count);
    fitArray(cover, count);
    fitArray(nearness, medium.isMolecular != 0 ? count : 0);
    fitArray(screening, willSolve ? count : 0);
    placeAtoms(placed.origin);

    const double work = PER_NODE * count + PER_ATOM * atoms.size();
    const HostSurface surface(atoms, medium, findLargestStep(grid), getRunner(PER_ATOM * atoms.size()));
    runTasks(grid.shape[0], work,
             [&](int64_t i) { surface.paintPlane(grid, static_cast<int>(i), cover.data(), nearness.data()); });
    runTasks(grid.shape[0], work, [&](int64_t plane) {
        const auto i = static_cast<int>(plane);
        if (medium.isMolecular != 0)
            findMolecularEdges(i);
        for (int axis = 0; axis < 3 && medium.isMolecular == 0; axis++)
            findGaussianEdges(i, axis);
        for (int node = findNode(grid, i, 0, 0); node < findNode(grid, i + 1, 0, 0) && willSolve; node++)
            screening[node] = findScreening(cover[node], medium, grid.spacing[0]);
    });
    if (willSolve)
        prepareSolver();
}

void HostElectrostaticsKernel::findMolecularEdges(int i) {
    const Medium model = medium;
    const float range = findLargestStep(grid);
    const int count = countNodes(grid);
    const int end = findNode(grid, i + 1, 0, 0);
    for (int axis = 0; axis < 3; axis++) {
        float* along = &edges[static_cast<size_t>(axis) * count];
        const int stride = findStride(grid, axis);
        // No equation has the edges that leave the grid, whatever they hold.
        for (int node = findNode(grid, i, 0, 0); node < end; node++) {
            const int next = node + stride < count ? node + stride : node;
            along[node] = cover[node] == 0
                              ? model.outside
                              : findEdgeConstant(findDepth(cover[node], nearness[node], model, range),
                                                 findDepth(cover[next], nearness[next], model, range), model);
        }
    }
}

void HostElectrostaticsKernel::multiplyGaussian(float across, float first, float stride, int count,
                                                float* values) const {
    for (int k = 0; k < count; k++) {
        const float along = first + static_cast<float>(k) * stride;
        values[k] *= 1 - findGaussianTerm(across + along * along, medium);
    }
}

void HostElectrostaticsKernel::findGaussianEdges(int i, int axis) {
    std::vector<float> products(findStride(grid, 0) + SPARE_FLOATS, 1);
    const float rangeOfUnit = findGaussianRange(1, medium);
    for (const SoluteAtom& atom : atoms) {
        // Moving the atom back by half a step puts the nodes where the midpoints of the edges are.
        Place centre = toPlace(atom);
        centre[axis] -= grid.spacing[axis] / 2;
        const float range = rangeOfUnit * atom.radius;
        const float x = static_cast<float>(i) * grid.spacing[0] - centre[0];
        if (atom.radius == 0 || std::abs(x) > range)
            continue;
        const float scale = 1 / (medium.sigma * atom.radius);
        const Region region = findRegion(grid, centre.data(), std::sqrt(range * range - x * x));
        const float z = static_cast<float>(region.first[2]) * grid.spacing[2] - centre[2];
        for (int j = region.first[1]; j < region.first[1] + region.size[1]; j++) {
            const float y = static_cast<float>(j) * grid.spacing[1] - centre[1];
            multiplyGaussian((x * x + y * y) * scale * scale, z * scale, grid.spacing[2] * scale, region.size[2],
                             &products[findNode(grid, 0, j, region.first[2])]);
        }
    }
    float* plane = &edges[static_cast<size_t>(axis) * countNodes(grid) + findNode(grid, i, 0, 0)];
    for (int node = 0; node < findStride(grid, 0); node++)
        plane[node] = medium.inside + (medium.outside - medium.inside) * products[node];
}

void HostElectrostaticsKernel::copyMap(MapKind kind, float* values) {
    const size_t count = countNodes(grid);
    const float* map = kind == MapKind::Cover      ? cover.data()
                       : kind == MapKind::Nearness ? nearness.data()
                                                   : &edges[static_cast<size_t>(kind) * count];
    std::copy_n(map, count, values);
}

double HostElectrostaticsKernel::sumScreened(const Place& point) const {
    double sum = 0;
    for (size_t k = 0; k < charged.size(); k++) {
        const Vec3 d(point[0] - charges.x[0][k], point[1] - charges.x[1][k], point[2] - charges.x[2][k]);
        const double r = std::sqrt(d.dot(d));
        const double exponent = medium.kappa * std::max(r - medium.boundaryRadius, 0.0);
        sum += charges.values[k] * (exponent > 0 ? std::exp(-exponent) : 1) / r;
    }
    return sum;
}

void HostElectrostaticsKernel::setBoundary(int axis, int side) {
    const ElectrostaticsModel& model = *settings->model;
    const double stride = getBoundaryStride((model.options.padding + model.largestRadius) / step);
    const int down = axis == 0 ? 1 : 0, across = axis == 2 ? 1 : 2;
    const int level = side * (grid.shape[axis] - 1);
    const Knots rows(grid.shape[down], stride), columns(grid.shape[across], stride);
    const int64_t width = grid.shape[across];
    std::vector<double> lines(rows.count * width);
    runTasks(rows.count, 0.3 * rows.count * columns.count * charges.count, [&](int64_t row) {
        std::vector<double> values(columns.count);
        Place point{};
        point[axis] = static_cast<float>(level * step);
        point[down] = static_cast<float>(static_cast<double>(row) * rows.spacing * step);
        for (int column = 0; column < columns.count; column++) {
            point[across] = static_cast<float>(column * columns.spacing * step);
            values[column] = medium.boundaryFactor * sumScreened(point);
        }
        for (int k = 0; k < width; k++)
            lines[row * width + k] = columns.interpolate(k, values.data(), 1);
    });
    for (int j = 0; j < grid.shape[down]; j++)
        for (int k = 0; k < width; k++)
            potential[level * findStride(grid, axis) + j * findStride(grid, down) + k * findStride(grid, across)] =
                static_cast<float>(rows.interpolate(j, &lines[k], width));
}

double HostElectrostaticsKernel::startSolve(const Site& site) {
    charges = {};
    charged.clear();
    for (int k = 0; k < static_cast<int>(atoms.size()); k++) {
        atoms[k].charge = isLeftOut(&site, settings->groups[k], k, settings->bonded.data())
                              ? 0
                              : static_cast<float>(settings->charges[k]);
        if (atoms[k].charge == 0)
            continue;
        charged.push_back(k);
        charges.values.push_back(atoms[k].charge);
        for (int axis = 0; axis < 3; axis++)
            charges.x[axis].push_back(static_cast<float>(atoms[k].x[axis]));
    }
    charges.count = static_cast<int>(charged.size());
    // For vector loops, some charges of zero at a place that is neither a boundary node nor near an atom.
    charges.values.resize(charged.size() + SPARE_FLOATS, 0);
    for (std::vector<float>& x : charges.x)
        x.resize(charges.values.size(), static_cast<float>(-NEAR_STEPS * step));

    fitArray(potential, countNodes(grid));
    fitArray(sources, countNodes(grid));
    runTasks(grid.shape[0], countNodes(grid), [&](int64_t i) {
        for (NodeArray* array : {&potential, &sources})
            std::fill_n(array->data() + i * findStride(grid, 0), findStride(grid, 0), 0.0F);
    });
    for (int face = 0; face < 6; face++)
        setBoundary(face / 2, face % 2);
    for (const int atom : charged) {
        const Stencil stencil = makeSpline(locate(atom).data());
        const auto strength = static_cast<float>(FOUR_PI * COULOMB_CONSTANT / step * atoms[atom].charge);
        for (int entry = 0; entry < 27; entry++)
            sources[findStencilNode(&stencil, grid, entry)] += strength * findStencilWeight(&stencil, entry);
    }
    return startSolver();
}

double HostElectrostaticsKernel::sumFar(int /*index*/, std::vector<int>& near) const {
    near = listRange(0, static_cast<int>(charged.size()));
    return 0;
}

void HostElectrostaticsKernel::findShares(EnergyShare* shares) {
    const float* green = getGreenFunction();
    const auto numCharged = static_cast<int64_t>(charged.size());
    std::fill_n(shares, atoms.size(), EnergyShare{});
    runTasks(numCharged, PER_ATOM * numCharged, [&](int64_t index) {
        const int atom = charged[index];
        const std::array<double, 3> x = locate(atom);
        std::vector<int> near;
        double coupling = sumFar(static_cast<int>(index), near);
        for (const int other : near)
            coupling += charges.values[other] * coupleCharges(x.data(), locate(charged[other]).data(), green);
        shares[atom] = finishShare(coupling, x.data(), atoms[atom].charge, grid, step, potential.data(), edges.data(),
                                   green, medium);
    });
}

double HostElectrostaticsKernel::sumFluxErrors() {
    std::vector<double> planes(grid.shape[0] - 2);
    runTasks(grid.shape[0] - 2, countNodes(grid), [&](int64_t plane) {
        const NodeGrid nodes = grid;
        double sum = 0;
        for (int j = 1; j < nodes.shape[1] - 1; j++) {
            const int row = findNode(nodes, static_cast<int>(plane) + 1, j, 0);
            for (int node = row + 1; node < row + nodes.shape[2] - 1; node++)
                if (medium.isMolecular == 0 || cover[node] > 0)
                    sum += findFluxError(node, nodes, potential.data(), edges.data());
        }
        planes[plane] = sum;
    });
    return std::accumulate(planes.begin(), planes.end(), 0.0);
}

void HostElectrostaticsKernel::sampleSites(const std::vector<Vec3>& places, SiteValues* values) {
    const float* green = getGreenFunction();
    runTasks(static_cast<int64_t>(places.size()), PER_PAIR * places.size() * charged.size(), [&](int64_t index) {
        const std::array<double, 3> site = {places[index][0], places[index][1], places[index][2]};
        SiteValues corrections{};
        for (const int atom : charged)
            addCorrection(&corrections, site.data(), locate(atom).data(), atoms[atom].charge, grid, edges.data(),
                          green);
        values[index] = finishSite(corrections, site.data(), grid, step, potential.data(), edges.data(), medium);
    });
}

void HostElectrostaticsKernel::sampleGrid(const PlacedGrid& map, double* values) {
    const NodeGrid& points = map.nodes;
    runTasks(points.shape[0], 10 * PER_NODE * countNodes(points), [&](int64_t plane) {
        const auto i = static_cast<int>(plane);
        std::fill_n(values + findNode(points, i, 0, 0), findStride(points, 0), 0.0);
        for (const int atom : charged)
            correctPlane(map, i, locate(atom), atoms[atom].charge, values);
        for (int j = 0; j < points.shape[1]; j++) {
            for (int k = 0; k < points.shape[2]; k++) {
                double& value = values[findNode(points, i, j, k)];
                value = finishPotential(value, locatePoint(map, i, j, k).data(), grid, step, potential.data(),
                                        edges.data());
            }
        }
    });
}

} // namespace DensityPlugin
