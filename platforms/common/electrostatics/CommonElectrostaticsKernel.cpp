#include "DeviceMultigrid.h"
#include "DeviceSolute.h"
#include "openmmdensity/Interrupt.h"
#include "runtime/DeviceKernel.h"
#include "support/Memory.h"
#include <numeric>

namespace DensityPlugin {

using namespace Poisson;

namespace {

/** Spread charges are held in units of 1 / CHARGE_SCALE. */
constexpr double CHARGE_SCALE = int64_t{1} << 36;
/** Covers with nearnesses, and the sums in fixed point. */
constexpr int64_t SCRATCH_BYTES = 8;

KernelName inCharges(const char* function) {
    return {"gridCharges.cc", function, ""};
}

} // namespace

/** Between the steps of a calculation the host learns only the solute's bounds and the norm of the residual. */
class CommonElectrostaticsKernel : public DeviceKernel<CalcElectrostaticsKernel> {
public:
    using DeviceKernel::DeviceKernel;

    void configure(std::shared_ptr<const ElectrostaticsSettings> newSettings) override;
    void sumCoulomb(const Input& input, Vec3* places, SiteValues* sums) override;
    SoluteFrame loadFrame(const Input& frame) override;
    std::vector<Vec3> copyAtoms() override;
    void findDepths(const Vec3& origin, const std::vector<std::array<float, 3>>& points, float* depths) override;
    void buildMaps(const PlacedGrid& placed, bool willSolve) override;
    void copyMap(MapKind kind, float* values) override;
    double startSolve(const Site& site) override;
    double iterate() override;
    void findShares(EnergyShare* shares) override;
    double sumFluxErrors() override;
    void sampleSites(const std::vector<Vec3>& places, SiteValues* values) override;
    void sampleGrid(const PlacedGrid& map, double* values) override;

private:
    /** For the frames that were gathered last. The places go to `input`, and the sums to `output`. */
    void queueCoulomb(int numFrames, bool isPeriodic);
    Arguments describeSolution();
    /** Fails if the last batch that was gathered has a position that is not finite. */
    void requireFinite(const Input& input, int64_t firstFrame, int numFrames);

    std::shared_ptr<const ElectrostaticsSettings> settings;
    Medium medium{};
    int numAtoms = 0;
    PlacedGrid grid{};
    Gather gather{*device};
    DeviceSolute solute{*device};
    DeviceMultigrid solver{*device};
    /** `charges` are doubles for Coulomb sums, and otherwise the SoluteAtoms of a solve, in steps. */
    Buffer groups{*device}, charges{*device}, sites{*device}, bonded{*device}, green{*device};
    /** See coulomb.cc. */
    Buffer molecules{*device}, firstAtoms{*device}, centres{*device}, isWhole{*device}, offsets{*device};
    Buffer scratch{*device}, input{*device}, output{*device};
};

const KernelRegistration<CommonElectrostaticsKernel> electrostaticsRegistration;

void CommonElectrostaticsKernel::configure(std::shared_ptr<const ElectrostaticsSettings> newSettings) {
    const DeviceScope scope(*device);
    settings = std::move(newSettings);
    medium = settings->model->medium;
    numAtoms = static_cast<int>(settings->atoms.size());
    gather.setPoints(settings->points);
    solute.configure(settings);
    groups.assign(settings->groups);
    bonded.assign(settings->bonded);
    if (settings->model->hasDielectric) {
        charges.fit<SoluteAtom>(numAtoms);
        if (green.getBytes() == 0)
            green.assign(
                std::vector(getGreenFunction(), getGreenFunction() + int64_t{GREEN_SIZE} * GREEN_SIZE * GREEN_SIZE));
    } else {
        charges.assign(settings->charges);
        sites.assign(settings->sites);
        firstAtoms.assign(settings->firstAtoms);
        std::vector<int> labels;
        for (size_t k = 1; k < settings->firstAtoms.size(); k++)
            labels.resize(settings->firstAtoms[k], static_cast<int>(k) - 1);
        molecules.assign(labels);
    }
}

void CommonElectrostaticsKernel::requireFinite(const Input& source, int64_t firstFrame, int numFrames) {
    std::vector<std::array<double, NUM_BOUNDS>> parts(gather.getNumParts());
    device->download(gather.partBounds.get(), 0, parts.data(), parts.size() * sizeof(parts[0]));
    for (int frame = 0; frame < numFrames; frame++) {
        double atom = NO_ATOM;
        for (int part = gather.spans[frame].firstPart; part < gather.spans[frame + 1].firstPart; part++)
            atom = std::min(atom, parts[part].back());
        if (atom != NO_ATOM)
            source.failBadPosition(firstFrame + frame, static_cast<int>(atom));
    }
}

void CommonElectrostaticsKernel::queueCoulomb(int numFrames, bool isPeriodic) {
    const auto numSites = static_cast<int>(settings->sites.size());
    const bool areWhole = isPeriodic && !settings->firstAtoms.empty();
    const int numMolecules = areWhole ? static_cast<int>(settings->firstAtoms.size()) - 1 : 0;
    const int64_t allMolecules = int64_t{numFrames} * numMolecules;
    const int64_t allAtoms = areWhole ? int64_t{numFrames} * numAtoms : 0;
    const Arguments frames(gather.positions, gather.getNumPositions(), numFrames, gather.geometries,
                           gather.getGeometryStride(), solute.indices, numAtoms, molecules, numMolecules,
                           centres.fit<Position>(allMolecules), isWhole.fit<int>(allMolecules),
                           offsets.fit<Position>(allAtoms));
    const std::string defines = defineIf(areWhole, "WHOLE_MOLECULES");
    if (areWhole) {
        device->launch({"coulomb.cc", "findCentres", defines}, allMolecules, BLOCK, frames, firstAtoms);
        device->launch({"coulomb.cc", "findOffsets", defines}, allAtoms, BLOCK, frames);
    }
    device->launch({"coulomb.cc", "sumCoulomb", defines}, int64_t{numFrames} * numSites * BLOCK, BLOCK, frames, charges,
                   groups, bonded, sites, numSites, input, output);
}

void CommonElectrostaticsKernel::sumCoulomb(const Input& source, Vec3* places, SiteValues* sums) {
    const DeviceScope scope(*device);
    const auto numSites = static_cast<int>(settings->sites.size());
    const int batchSize = Gather::getBatchSize(source, numSites);
    source.getLattice(0); // This checks all the boxes.
    const bool isPeriodic = source.hasManyLattices() || source.isPeriodic(0);
    for (int64_t first = 0; first < source.getNumFrames(); first += batchSize) {
        InterruptScope::check();
        const auto numFrames = static_cast<int>(std::min<int64_t>(batchSize, source.getNumFrames() - first));
        const int64_t count = int64_t{numFrames} * numSites;
        input.fit<Position>(count);
        output.fit<SiteValues>(count);
        gather.queue(source, Use::Unwrapped, [&] {
            gather.run(source, first, numFrames);
            queueCoulomb(numFrames, isPeriodic);
        });
        requireFinite(source, first, numFrames);
        device->download(input.get(), 0, places + first * numSites, count * sizeof(Position));
        device->download(output.get(), 0, sums + first * numSites, count * sizeof(SiteValues));
    }
}

SoluteFrame CommonElectrostaticsKernel::loadFrame(const Input& frame) {
    const DeviceScope scope(*device);
    return solute.load(gather, frame);
}

std::vector<Vec3> CommonElectrostaticsKernel::copyAtoms() {
    const DeviceScope scope(*device);
    std::vector<SoluteAtom> atoms(numAtoms);
    device->download(solute.atoms.get(), 0, atoms.data(), numAtoms * sizeof(SoluteAtom));
    std::vector<Vec3> copy;
    copy.reserve(numAtoms);
    for (const SoluteAtom& atom : atoms)
        copy.emplace_back(atom.x[0], atom.x[1], atom.x[2]);
    return copy;
}

void CommonElectrostaticsKernel::findDepths(const Vec3& origin, const std::vector<std::array<float, 3>>& points,
                                            float* depths) {
    const DeviceScope scope(*device);
    const size_t count = points.size();
    input.assign(points);
    solute.paintPoints(origin, input, static_cast<int>(count), output.fit<char>(SCRATCH_BYTES * count));
    std::vector<float> values(2 * count);
    device->download(output.get(), 0, values.data(), SCRATCH_BYTES * count);
    for (size_t k = 0; k < count; k++)
        depths[k] = findDepth(values[k], values[count + k], medium, DEPTH_RANGE);
}

void CommonElectrostaticsKernel::buildMaps(const PlacedGrid& placed, bool willSolve) {
    const DeviceScope scope(*device);
    const int64_t scratchBytes = SCRATCH_BYTES * countNodes(placed.nodes);
    const double needed = DeviceMultigrid::countBytes(placed.nodes, willSolve) + static_cast<double>(scratchBytes);
    const double held = solver.getBytes() + static_cast<double>(scratch.getBytes());
    constexpr double WITH_HEADROOM = 1.07;
    if (needed > held)
        requireDeviceMemory(*device, WITH_HEADROOM * needed - held, describeGrid(placed.nodes), GRID_REMEDY);
    grid = placed;
    scratch.fit<char>(scratchBytes);
    solver.setGrid(grid.nodes, willSolve);
    device->queueTogether([&] {
        solute.paintGrid(grid, scratch, solver.edges, solver.screening);
        if (willSolve)
            solver.prepare();
    });
}

void CommonElectrostaticsKernel::copyMap(MapKind kind, float* values) {
    const DeviceScope scope(*device);
    const size_t bytes = sizeof(float) * countNodes(grid.nodes);
    if (kind == MapKind::Cover || kind == MapKind::Nearness)
        device->download(scratch.get(), kind == MapKind::Cover ? 0 : bytes, values, bytes);
    else
        device->download(solver.edges.get(), static_cast<size_t>(kind) * bytes, values, bytes);
}

double CommonElectrostaticsKernel::startSolve(const Site& site) {
    const DeviceScope scope(*device);
    const int* shape = grid.nodes.shape;
    const int numOutermost = 2 * (shape[0] * shape[1] + shape[1] * shape[2] + shape[2] * shape[0]);
    const double step = grid.spacing[0];
    device->queueTogether([&] {
        clearBuffer(*device, scratch, SCRATCH_BYTES * countNodes(grid.nodes));
        clearBuffer(*device, solver.solution, int64_t{sizeof(float)} * countNodes(grid.nodes));
        device->launch(inCharges("spreadCharges"), numAtoms, BLOCK, solute.atoms, groups, bonded, numAtoms, site,
                       toPosition(grid.origin), grid.nodes, step, CHARGE_SCALE, charges, scratch);
        device->launch(inCharges("setBoundary"), numOutermost, BLOCK, charges, numAtoms, grid.nodes, numOutermost,
                       medium, solver.solution);
        solver.start(scratch, static_cast<float>(FOUR_PI * COULOMB_CONSTANT / step / CHARGE_SCALE));
    });
    return solver.readNorm();
}

double CommonElectrostaticsKernel::iterate() {
    const DeviceScope scope(*device);
    device->queueTogether([&] { solver.iterate(); });
    return solver.readNorm();
}

Arguments CommonElectrostaticsKernel::describeSolution() {
    return Arguments(grid.nodes, grid.spacing[0], solver.solution, solver.edges, green, charges, numAtoms);
}

void CommonElectrostaticsKernel::findShares(EnergyShare* shares) {
    const DeviceScope scope(*device);
    device->launch(inCharges("findShares"), int64_t{numAtoms} * device->getLanes(), BLOCK, describeSolution(), medium,
                   output.fit<EnergyShare>(numAtoms));
    device->download(output.get(), 0, shares, numAtoms * sizeof(EnergyShare));
}

double CommonElectrostaticsKernel::sumFluxErrors() {
    const DeviceScope scope(*device);
    const int numPlanes = grid.nodes.shape[0] - 2;
    device->launch(inCharges("sumFluxErrors"), int64_t{numPlanes} * BLOCK, BLOCK, describeSolution(),
                   output.fit<double>(numPlanes));
    std::vector<double> planes(numPlanes);
    device->download(output.get(), 0, planes.data(), numPlanes * sizeof(double));
    return std::accumulate(planes.begin(), planes.end(), 0.0);
}

void CommonElectrostaticsKernel::sampleSites(const std::vector<Vec3>& places, SiteValues* values) {
    const DeviceScope scope(*device);
    const auto count = static_cast<int>(places.size());
    input.assign(places);
    device->launch(inCharges("sampleSites"), int64_t{count} * device->getLanes(), BLOCK, describeSolution(), medium,
                   input, count, output.fit<SiteValues>(count));
    device->download(output.get(), 0, values, count * sizeof(SiteValues));
}

void CommonElectrostaticsKernel::sampleGrid(const PlacedGrid& map, double* values) {
    const DeviceScope scope(*device);
    const int64_t bytes = int64_t{sizeof(double)} * countNodes(map.nodes);
    if (static_cast<size_t>(bytes) > scratch.getBytes()) {
        requireDeviceMemory(*device, static_cast<double>(bytes), describeGrid(map.nodes), GRID_REMEDY);
        scratch.fit<char>(bytes);
    }
    const Arguments arguments(describeSolution(), map.nodes, toPosition(map.origin), toPosition(map.spacing), scratch);
    clearBuffer(*device, scratch, bytes);
    device->launch(inCharges("correctMap"), int64_t{numAtoms} * BLOCK, BLOCK, arguments);
    device->launch(inCharges("finishMap"), countNodes(map.nodes), BLOCK, arguments);
    device->download(scratch.get(), 0, values, bytes);
}

} // namespace DensityPlugin
