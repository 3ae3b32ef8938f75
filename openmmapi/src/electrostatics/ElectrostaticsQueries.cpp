#include "ElectrostaticsQueries.h"
#include "openmmdensity/Interrupt.h"
#include "support/Memory.h"
#include "support/Require.h"
#include <algorithm>

namespace DensityPlugin {

using namespace Poisson;

namespace {

/** Kernels count the nodes of all levels in an int. */
constexpr double MOST_NODES = 1 << 30;
/** Beyond the padding the grid has this many more steps on each side, which hold the stencils of sites. */
constexpr double SPARE_STEPS = 2;
constexpr Site WITH_ALL_CHARGES = {{}, -1, {-1, -1}, 0, 0, 0};
/** Turns the sum of findFluxError, times the step, into kJ/mol. It is that of the midpoint rule. */
constexpr double FLUX_ERROR_FACTOR = 1 / (12 * 2 * FOUR_PI * COULOMB_CONSTANT);
/** A charge that lies less deep than this, in nm, is as good as on the molecular surface. */
constexpr double LEAST_DEPTH = 0.005;

template <class Number>
Number* allocateNumbers(Results& results, const char* name, std::vector<int64_t> shape) {
    if (results.wantsDeviceArrays())
        fail("the results of Electrostatics cannot stay on the device");
    const DataType type = std::is_same_v<Number, float> ? DataType::Float32 : DataType::Float64;
    return static_cast<Number*>(allocateArray(results, {name, type, std::move(shape)}, Remedy::frames));
}

NodeGrid makeNodes(const Vec3& shape, const Vec3& spacing, const std::string& where) {
    const double pitch = std::ceil(shape[2] / ROW_MULTIPLE) * ROW_MULTIPLE;
    if (!(shape[0] * shape[1] * pitch <= MOST_NODES))
        fail("the grid", where, " would have ", shape[0], " x ", shape[1], " x ", shape[2],
             " points, too many for memory; the limit is ", MOST_NODES, " in all; ", GRID_REMEDY);
    NodeGrid nodes{};
    for (int axis = 0; axis < 3; axis++) {
        nodes.shape[axis] = static_cast<int>(shape[axis]);
        nodes.spacing[axis] = static_cast<float>(spacing[axis]);
    }
    nodes.pitch = static_cast<int>(pitch);
    return nodes;
}

PlacedGrid placeMap(const Grid& map) {
    Vec3 shape;
    for (int axis = 0; axis < 3; axis++) {
        requirePositive("spacing", map.spacing[axis]);
        if (map.shape[axis] < 1 || !(std::abs(map.origin[axis]) <= Limits::largestLength))
            fail("a grid needs a finite origin and at least one point along each axis, got ", map.origin, " and ",
                 map.shape[axis]);
        shape[axis] = static_cast<double>(map.shape[axis]);
    }
    return {makeNodes(shape, map.spacing, ""), map.origin, map.spacing};
}

/** The shape and the origin of the grid that reaches the padding beyond the solute, and covers the map if there is one.
 */
std::pair<Vec3, Vec3> layOutGrid(const ElectrostaticsModel& model, const SoluteFrame& solute, double step,
                                 const Grid* map) {
    // Nodes keep their places relative to the middle of the solute, however many there are. So moving the solute
    // changes nothing, and a complex and its parts, which differ only in radii and charges, share the grid's errors.
    Vec3 shape, origin;
    for (int axis = 0; axis < 3; axis++) {
        const double middle = (solute.low[axis] + solute.high[axis]) / 2;
        double above = solute.high[axis] - middle + model.largestRadius + model.options.padding;
        double below = above;
        if (map != nullptr) {
            const double length = map->spacing[axis] * static_cast<double>(map->shape[axis] - 1);
            above = std::max(above, map->origin[axis] + length - middle);
            below = std::max(below, middle - map->origin[axis]);
        }
        // Even counts on each side make fewer different shapes in a trajectory.
        const auto count = [&](double length) { return 2 * std::ceil((length / step + SPARE_STEPS + 0.5) / 2); };
        shape[axis] = count(below) + count(above);
        origin[axis] = middle - (count(below) - 0.5) * step;
    }
    return {shape, origin};
}

/** Points in float, from an origin. */
std::vector<std::array<float, 3>> toOffsets(const std::vector<Vec3>& points, const Vec3& origin) {
    std::vector<std::array<float, 3>> offsets;
    for (const Vec3& point : points) {
        constexpr double FAR = 1e15; // Its square is a float.
        std::array<float, 3>& offset = offsets.emplace_back();
        for (int axis = 0; axis < 3; axis++)
            offset[axis] = static_cast<float>(std::clamp(point[axis] - origin[axis], -FAR, FAR));
    }
    return offsets;
}

} // namespace

void ElectrostaticsQueries::configure(const std::shared_ptr<const ElectrostaticsModel>& model, const Sites& sites,
                                      const Input& input) {
    input.requireEqualSystems();
    requireLength(model->hasDielectric ? "radii" : "charges", model->charges.size(), input.getNumAtoms());
    for (int64_t frame = 0; frame < input.getNumFrames() && model->hasDielectric; frame++)
        if (input.isPeriodic(frame))
            fail("a solute in a dielectric is not periodic; make it whole and leave out the box");
    if (!settings || settings->model != model || !(request == sites)) {
        const std::vector<int> molecules = labelMolecules(*model, input);
        settings = std::make_shared<const ElectrostaticsSettings>(model, sites, molecules);
        request = sites;
        if (input.isLive() && model->hasDielectric) {
            std::vector<int> labels(molecules.size(), -1);
            for (const int atom : settings->points.listUsedAtoms())
                labels[atom] = molecules[atom];
            assembly.emplace(labels);
        }
    }
    settings->requireCharges();
    use(settings);
}

std::vector<int> ElectrostaticsQueries::labelMolecules(const ElectrostaticsModel& model, const Input& input) const {
    if (model.hasDielectric && !input.isLive())
        return {};
    if (model.bonds)
        return model.bonds->labelMolecules();
    std::vector<int> labels(input.isLive() ? input.getNumAtoms() : 0);
    if (input.isLive())
        for (const std::vector<int>& molecule : context.getMolecules())
            for (const int atom : molecule)
                labels[atom] = molecule[0];
    return labels;
}

void ElectrostaticsQueries::use(const SharedSettings& wanted) {
    if (loaded == wanted)
        return;
    loaded = nullptr;
    kernel->configure(wanted);
    loaded = wanted;
}

std::vector<Vec3> ElectrostaticsQueries::assembleSolute(const Lattice& lattice) {
    std::vector<Vec3> positions;
    if (assembly && assembly->getNumMolecules() > 1) {
        context.getPositions(positions);
        assembly->apply(positions.data(), lattice);
    }
    return positions;
}

void ElectrostaticsQueries::requireDielectric(const char* what) const {
    if (!settings->model->hasDielectric)
        fail(what, " needs a dielectric; without one there are only the potential and the field at sites");
}

PlacedGrid ElectrostaticsQueries::placeGrid(const Input& frame, const SoluteFrame& solute, double step,
                                            const Grid* map) const {
    const auto [shape, origin] = layOutGrid(*settings->model, solute, step, map);
    const Vec3 spacing(step, step, step);
    return {makeNodes(shape, spacing, frame.describeFrame(0)), origin, spacing};
}

void ElectrostaticsQueries::solve(const Input& frame, const Site& site) {
    const ElectrostaticsOptions& options = settings->model->options;
    const double first = kernel->startSolve(site);
    double residual = first == 0 ? 0 : 1;
    int count = 0;
    while (residual > options.tolerance && count < options.maxIterations) {
        InterruptScope::check();
        residual = std::sqrt(kernel->iterate() / first);
        count++;
    }
    if (!(residual <= options.tolerance) || !std::isfinite(first))
        fail("the Poisson-Boltzmann solve did not converge", frame.describeFrame(0), ": after ", count,
             " iterations the relative residual is ", residual, ", and the tolerance is ", options.tolerance,
             "; raise maxIterations or the tolerance");
}

Solvation ElectrostaticsQueries::solvate(const Input& frame, const std::vector<SharedSettings>& solutes, double spacing,
                                         SoluteFrame& bounds) {
    Solvation found;
    found.spacing = spacing;
    found.shares.resize(settings->atoms.size());
    std::vector<EnergyShare> shares(settings->atoms.size());
    for (const SharedSettings& solute : solutes) {
        use(solute);
        bounds = kernel->loadFrame(frame);
        kernel->buildMaps(placeGrid(frame, bounds, spacing), true);
        solve(frame, WITH_ALL_CHARGES);
        kernel->findShares(shares.data());
        const double sign = solute == solutes[0] ? 1 : -1;
        double energy = 0;
        for (size_t k = 0; k < shares.size(); k++) {
            energy += shares[k].energy;
            found.shares[k] += sign * shares[k].energy;
            found.coulomb += sign * shares[k].coulomb;
            found.unresolved += sign * shares[k].unresolved;
        }
        found.energy += sign * energy;
        found.gridError += sign * FLUX_ERROR_FACTOR * spacing * kernel->sumFluxErrors();
        if (solutes.size() > 1)
            found.energies.push_back(energy);
    }
    return found;
}

void ElectrostaticsQueries::requireBuried(const Input& frame, const SharedSettings& solute) {
    std::vector<size_t> bare;
    for (size_t k = 0; k < solute->atoms.size(); k++)
        if (solute->charges[k] != 0 && solute->radii[k] < LEAST_DEPTH)
            bare.push_back(k);
    if (bare.empty() || solute->model->medium.isMolecular == 0)
        return;
    use(solute);
    const Vec3 origin = kernel->loadFrame(frame).low;
    const std::vector<Vec3> positions = kernel->copyAtoms();
    std::vector<Vec3> points(bare.size());
    std::transform(bare.begin(), bare.end(), points.begin(), [&](size_t k) { return positions[k]; });
    std::vector<float> depths(bare.size());
    kernel->findDepths(origin, toOffsets(points, origin), depths.data());
    for (size_t k = 0; k < bare.size(); k++)
        if (depths[k] < LEAST_DEPTH)
            fail("no grid resolves the solvation energy", frame.describeFrame(0), ", because the charge of particle ",
                 solute->atoms[bare[k]], ", of radius ", solute->radii[bare[k]],
                 " nm, lies in the solvent or at its edge; give charged atoms larger radii");
}

void ElectrostaticsQueries::computeEnergy(const Input& input, const std::vector<int>* part, Results& results) {
    requireDielectric("the solvation energy");
    std::vector<SharedSettings> solutes = {settings};
    for (const bool isRest : {false, true})
        if (part != nullptr)
            solutes.push_back(std::make_shared<const ElectrostaticsSettings>(settings->withOnly(*part, isRest)));
    const auto numAtoms = static_cast<int64_t>(settings->atoms.size());
    auto* shares = allocateNumbers<double>(results, "shares", input.stackShape({numAtoms}));
    auto* energy = allocateNumbers<double>(results, "energy", input.stackShape({}));
    auto* spacing = allocateNumbers<double>(results, "spacing", input.stackShape({}));
    auto* energies = part != nullptr ? allocateNumbers<double>(results, "energies", input.stackShape({3})) : nullptr;
    for (int64_t index = 0; index < input.getNumFrames(); index++) {
        Frames storage;
        const Input frame = input.selectFrame(index, storage);
        SoluteFrame bounds;
        FrameSolver solver;
        solver.solve = [&](double step) { return solvate(frame, solutes, step, bounds); };
        solver.countNodes = [&](double step) {
            const Vec3 shape = layOutGrid(*settings->model, bounds, step, nullptr).first;
            return shape[0] * shape[1] * shape[2];
        };
        solver.requireBuried = [&] {
            for (const SharedSettings& solute : solutes)
                requireBuried(frame, solute);
        };
        solver.where = frame.describeFrame(0);
        const Solvation found = findSolvation(*settings->model, solver);
        energy[index] = found.energy;
        spacing[index] = found.spacing;
        shares = std::copy(found.shares.begin(), found.shares.end(), shares);
        energies = std::copy(found.energies.begin(), found.energies.end(), energies);
    }
}

void ElectrostaticsQueries::solveSites(const Input& frame, Vec3* places, SiteValues* values) {
    const std::vector<Site>& sites = settings->sites;
    const SoluteFrame solute = kernel->loadFrame(frame);
    const PlacedGrid grid = placeGrid(frame, solute, findSpacingForSites(*settings));
    std::vector<Vec3> steps;
    for (size_t k = 0; k < sites.size(); k++) {
        places[k] = solute.sites[k];
        const Vec3& place = steps.emplace_back((places[k] - grid.origin) / grid.spacing[0]);
        double excess = 0;
        for (int axis = 0; axis < 3; axis++)
            excess =
                std::max({excess, SITE_MARGIN - place[axis], place[axis] - (grid.nodes.shape[axis] - 1 - SITE_MARGIN)});
        if (excess > 0) {
            const double padding = settings->model->options.padding;
            const double needed = padding + (excess + SPARE_STEPS + 1) * grid.spacing[0];
            fail(sites[k].atom < 0 ? "point " : "the site on particle ",
                 sites[k].atom < 0 ? sites[k].row : sites[k].atom, frame.describeFrame(0), ", at ", places[k],
                 " nm, is off the grid, which reaches ", padding, " nm beyond the solute; raise the padding to ",
                 std::ceil(10 * needed) / 10, " nm");
        }
    }
    kernel->buildMaps(grid, true);
    for (size_t begin = 0, end = 0; begin < sites.size(); begin = end) {
        while (end < sites.size() && tieLeftOut(sites[end]) == tieLeftOut(sites[begin]))
            end++;
        solve(frame, sites[begin]);
        kernel->sampleSites({steps.data() + begin, steps.data() + end}, values + begin);
    }
}

void ElectrostaticsQueries::computeSites(const Input& input, Results& results) {
    const std::vector<Site>& sites = settings->sites;
    const int perRow = request.bonds.empty() ? 1 : 2;
    const auto numSites = static_cast<int64_t>(sites.size());
    const int64_t numRows = numSites / perRow;
    const int64_t numFrames = numSites > 0 ? input.getNumFrames() : 0;
    requireHostMemory(static_cast<double>(numFrames * numSites) * (2 * sizeof(SiteValues) + sizeof(Vec3)),
                      "the result at the sites", Remedy::frames);
    std::vector<Vec3> places(numFrames * numSites);
    std::vector<SiteValues> values(numFrames * numSites);
    const bool isCoulomb = !settings->model->hasDielectric;
    if (isCoulomb && numFrames > 0)
        kernel->sumCoulomb(input, places.data(), values.data());
    for (int64_t frame = 0; frame < numFrames && !isCoulomb; frame++) {
        Frames storage;
        solveSites(input.selectFrame(frame, storage), &places[frame * numSites], &values[frame * numSites]);
    }

    auto* potentials = allocateNumbers<double>(results, "potential", input.stackShape({numRows}));
    auto* fields = allocateNumbers<double>(results, "field", input.stackShape({numRows, 3}));
    auto* along = perRow == 2 ? allocateNumbers<double>(results, "along", input.stackShape({numRows})) : nullptr;
    std::vector<int64_t> order(numSites);
    for (int64_t k = 0; k < numSites; k++)
        order[sites[k].row] = k;
    const double scale = isCoulomb ? COULOMB_CONSTANT : 1;
    for (int64_t frame = 0; frame < numFrames; frame++) {
        for (int64_t row = 0; row < numRows; row++) {
            const int64_t first = frame * numSites + order[row * perRow];
            const int64_t last = frame * numSites + order[(row + 1) * perRow - 1];
            *potentials++ = scale * (values[first].potential + values[last].potential) / 2;
            Vec3 field;
            for (int axis = 0; axis < 3; axis++)
                *fields++ = field[axis] = scale * (values[first].field[axis] + values[last].field[axis]) / 2;
            if (along == nullptr)
                continue;
            const Vec3 bond = input.getLattice(frame).nearestImage(places[last] - places[first]);
            if (bond == Vec3())
                fail("bond ", row, input.describeFrame(frame), " has no direction, as its two atoms coincide");
            *along++ = field.dot(bond) / std::sqrt(bond.dot(bond));
        }
    }
}

void ElectrostaticsQueries::computePotentialMap(const Input& input, const Grid& map, Results& results) {
    requireDielectric("a map");
    input.requireSingleFrame();
    PlacedGrid inSteps = placeMap(map);
    const PlacedGrid grid = placeGrid(input, kernel->loadFrame(input), findSpacingForSites(*settings), &map);
    inSteps.origin = (map.origin - grid.origin) / grid.spacing[0];
    inSteps.spacing = map.spacing / grid.spacing[0];
    inSteps.nodes.pitch = inSteps.nodes.shape[2];
    for (int axis = 0; axis < 3; axis++)
        inSteps.nodes.spacing[axis] = static_cast<float>(inSteps.spacing[axis]);
    kernel->buildMaps(grid, true);
    solve(input, WITH_ALL_CHARGES);
    kernel->sampleGrid(inSteps, allocateNumbers<double>(results, "values", {map.shape.begin(), map.shape.end()}));
}

void ElectrostaticsQueries::computeMaps(const Input& input, const Grid& map, Results& results) {
    requireDielectric("a map");
    input.requireSingleFrame();
    const Medium& medium = settings->model->medium;
    // One more node along each axis gives the last edges their far ends.
    const PlacedGrid wanted = placeMap(map);
    const std::array<int64_t, 3>& shape = map.shape;
    const PlacedGrid grid = placeMap({map.origin, map.spacing, {shape[0] + 1, shape[1] + 1, shape[2] + 1}});
    const float step = findLargestStep(grid.nodes);
    kernel->loadFrame(input);
    kernel->buildMaps(grid, false);

    std::vector<float> cover(countNodes(grid.nodes)), padded(cover.size());
    const auto give = [&](const char* name, const auto& valueAt) {
        auto* values = allocateNumbers<float>(results, name, {shape.begin(), shape.end()});
        for (int i = 0; i < wanted.nodes.shape[0]; i++)
            for (int j = 0; j < wanted.nodes.shape[1]; j++)
                for (int k = 0; k < wanted.nodes.shape[2]; k++)
                    *values++ = valueAt(findNode(grid.nodes, i, j, k));
    };
    for (const auto& [name, kind] : {std::pair("x", MapKind::EdgesX), {"y", MapKind::EdgesY}, {"z", MapKind::EdgesZ}}) {
        kernel->copyMap(kind, padded.data());
        give(name, [&](int node) { return padded[node]; });
    }
    kernel->copyMap(MapKind::Cover, cover.data());
    give("ions", [&](int node) { return findAccessibility(cover[node], medium, step); });
    if (medium.isMolecular != 0) {
        kernel->copyMap(MapKind::Nearness, padded.data());
        give("depth", [&](int node) { return findDepth(cover[node], padded[node], medium, step); });
    }
}

void ElectrostaticsQueries::computeDepths(const Input& input, const std::vector<Vec3>& points, Results& results) {
    if (settings->model->medium.isMolecular == 0)
        fail("only the molecular surface gives points a depth");
    input.requireSingleFrame();
    const SoluteFrame solute = kernel->loadFrame(input);
    const Vec3 origin = (solute.low + solute.high) / 2;
    const auto offsets = toOffsets(input.withProbes(points).getProbes(), origin);
    auto* depths = allocateNumbers<float>(results, "depth", {static_cast<int64_t>(points.size())});
    if (!points.empty())
        kernel->findDepths(origin, offsets, depths);
}

} // namespace DensityPlugin
