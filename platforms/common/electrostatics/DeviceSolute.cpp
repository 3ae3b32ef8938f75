#include "DeviceSolute.h"
#include "DeviceMultigrid.h"
#include "support/Errors.h"

namespace DensityPlugin {

using namespace Poisson;

namespace {

#include "soluteSummary.inc"

/** A guess that holds a protein's caps with the usual probe. */
constexpr int64_t CAPS_PER_ATOM = 100;
constexpr int64_t MOST_CAPS = 1 << 30;

KernelName inMaps(const char* function) {
    return {"dielectricMaps.cc", function, ""};
}

} // namespace

void DeviceSolute::configure(const std::shared_ptr<const ElectrostaticsSettings>& newSettings) {
    settings = newSettings;
    numAtoms = static_cast<int>(settings->atoms.size());
    indices.assign(settings->atoms);
    if (!settings->model->hasDielectric)
        return;
    std::vector<SoluteAtom> list(numAtoms);
    for (int k = 0; k < numAtoms; k++)
        list[k] = {{}, static_cast<float>(settings->radii[k]), static_cast<float>(settings->charges[k])};
    atoms.assign(list);
    std::vector<int> siteAtoms;
    for (const Site& site : settings->sites)
        if (site.atom >= 0)
            siteAtoms.push_back(site.atom);
    followed.assign(siteAtoms);
    numFollowed = static_cast<int>(siteAtoms.size());
    places.fit<Position>(numFollowed);
    summary.fit<SoluteSummary>(1);
    capRanges.fit<int>(2 * int64_t{numAtoms});
    isExposed.fit<int>(numAtoms);
    capCapacity = settings->model->medium.isMolecular != 0 ? std::min(CAPS_PER_ATOM * numAtoms, MOST_CAPS) : 0;
}

SoluteFrame DeviceSolute::load(Gather& gather, const Input& frame) {
    const Medium& medium = settings->model->medium;
    caps.fit<Cap>(capCapacity);
    gather.queue(frame, Use::Unwrapped, [&] {
        gather.run(frame, 0, 1);
        device.launch(inMaps("copySolute"), numAtoms, BLOCK, gather.positions, indices, numAtoms, atoms, capCount);
        if (medium.isMolecular != 0)
            device.launch(inMaps("listCaps"), int64_t{numAtoms} * device.getLanes(), BLOCK, atoms, numAtoms,
                          medium.probe, capCapacity, capCount, caps, capRanges, isExposed);
        device.launch(inMaps("summarizeSolute"), BLOCK, BLOCK, atoms, numAtoms, gather.partBounds, gather.getNumParts(),
                      capCount, gather.positions, followed, numFollowed, summary, places);
    });
    device.finish();
    const SoluteSummary found = *summary.read<SoluteSummary>();
    const double* bounds = found.bounds;
    if (bounds[NUM_BOUNDS - 1] != NO_ATOM)
        frame.failBadPosition(0, static_cast<int>(bounds[NUM_BOUNDS - 1]));
    if (found.numCaps > capCapacity) {
        const char* remedy = "use a smaller probe, and check that positions and radii are in nm";
        if (found.numCaps > MOST_CAPS)
            fail("the solute has ", found.numCaps, " pairs of atoms that one probe can touch", frame.describeFrame(0),
                 ", and the limit is ", MOST_CAPS, "; ", remedy);
        requireDeviceMemory(device, found.numCaps * sizeof(Cap), "the molecular surface", remedy);
        capCapacity = static_cast<int>(found.numCaps + found.numCaps / 8);
        return load(gather, frame);
    }
    numCaps = static_cast<int>(found.numCaps);

    SoluteFrame solute = {Vec3(bounds[0], bounds[1], bounds[2]), -Vec3(bounds[3], bounds[4], bounds[5]), {}};
    const Vec3* next = numFollowed > 0 ? places.read<Vec3>(numFollowed) : nullptr;
    for (const Site& site : settings->sites)
        solute.sites.push_back(site.atom < 0 ? Vec3(site.x[0], site.x[1], site.x[2]) : *next++);
    return solute;
}

void DeviceSolute::paintSurface(const Arguments& targets, int numValues, Buffer& scratch) {
    const int64_t numThreads = int64_t{numAtoms} * BLOCK;
    device.launch(inMaps("paintCover"), numThreads, BLOCK, atoms, numAtoms, targets, scratch);
    if (settings->model->medium.isMolecular == 0)
        return;
    device.launch(inMaps("paintArcs"), int64_t{capCapacity} * device.getLanes(), BLOCK, atoms, caps, numCaps, capRanges,
                  targets, numValues, scratch, isExposed);
    device.launch(inMaps("paintContacts"), numThreads, BLOCK, atoms, numAtoms, caps, capRanges, targets, numValues,
                  scratch, isExposed);
}

void DeviceSolute::paintGrid(const PlacedGrid& grid, Buffer& scratch, Buffer& edges, Buffer& screening) {
    const Medium& medium = settings->model->medium;
    const int count = countNodes(grid.nodes);
    const float step = findLargestStep(grid.nodes);
    const auto describeTargets = [&](const Vec3& origin) {
        return Arguments(toPosition(origin), grid.nodes, indices, 0, step, medium);
    };
    clearBuffer(device, scratch, int64_t{8} * count);
    for (int axis = 0; axis < 3 && medium.isMolecular == 0; axis++) {
        Vec3 origin = grid.origin;
        origin[axis] += grid.spacing[axis] / 2;
        device.launch(inMaps("paintGaussians"), int64_t{numAtoms} * BLOCK, BLOCK, atoms, numAtoms,
                      describeTargets(origin), scratch);
        device.launch(inMaps("finishGaussians"), count, BLOCK, scratch, count, axis, medium, edges);
    }
    paintSurface(describeTargets(grid.origin), count, scratch);
    device.launch(inMaps("finishMaps"), count, BLOCK, scratch, grid.nodes, step, medium, edges, screening);
}

void DeviceSolute::paintPoints(const Vec3& origin, Buffer& points, int numPoints, Buffer& scratch) {
    const NodeGrid row = {{1, 1, numPoints}, numPoints, {}};
    clearBuffer(device, scratch, int64_t{8} * numPoints);
    paintSurface(Arguments(toPosition(origin), row, points, numPoints, DEPTH_RANGE, settings->model->medium), numPoints,
                 scratch);
}

} // namespace DensityPlugin
