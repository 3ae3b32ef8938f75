#include "DensitySums.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

/** Up to this many pairs, the tiles are better than building a cell list, in a running simulation too. */
constexpr int64_t MOST_PAIRS_WITHOUT_CELLS = int64_t{1} << 22;
/** From this many particles on, there are enough strips for the symmetric kernel. */
constexpr int FEWEST_FOR_SYMMETRY = 4096;
/** From this size on, a thread of the tiles keeps several rows. */
constexpr int64_t FEWEST_PAIRS_FOR_BLOCKING = int64_t{1} << 26;
constexpr int BLOCKED_ROWS = 4;

/** For each row of a ragged batch, the number of sources that it is paired with. */
std::vector<int> countPartners(const PointSet& set, const SystemPoints& systems) {
    std::vector<int> counts, sourcesWithKey(set.numAtoms);
    for (size_t system = 0; system + 1 < systems.starts.size(); system++) {
        const int first = systems.firstSources[system];
        const int end = systems.firstSources[system + 1];
        for (int k = first; k < end; k++)
            sourcesWithKey[set.getKey(systems.sources[k])]++;
        for (int k = systems.firstParticles[system]; k < systems.firstParticles[system + 1]; k++)
            counts.push_back(end - first - sourcesWithKey[set.getKey(systems.particles[k])]);
        for (int k = first; k < end; k++)
            sourcesWithKey[set.getKey(systems.sources[k])] = 0;
    }
    return counts;
}

} // namespace

DensitySums::DensitySums(Device& device) : device(device), wide(device.getContext().getUseDoublePrecision()) {}

void DensitySums::configure(std::shared_ptr<const DensitySettings> newSettings) {
    measure.configure(*newSettings);
    settings = std::move(newSettings);
    points.setPoints(settings->points);
    if (settings->isArea())
        areas.configure(*settings);
    if (settings->isProduct())
        numPartners.assign(settings->countPartners());
}

void DensitySums::followSystems(const Input& input) {
    if (points.followSystems(settings->points, input) && settings->isProduct())
        numPartners.assign(input.isRagged() ? countPartners(settings->points, *points.getSystems())
                                            : settings->countPartners());
}

DensitySums::Plan DensitySums::choosePlan(const Input& input, int64_t system) const {
    if (settings->isArea())
        return {Path::Areas, 0};
    const int64_t numRows = points.countRows(system);
    const int64_t numPairs = numRows * points.countSources(system);
    // The cells are right but slow if a source may have two images in range. Of a box on the device, that is unknown.
    const bool isBoxKnown = input.isLive() || !input.getFrames().deviceBoxes;
    if (std::isfinite(settings->range) && numPairs > MOST_PAIRS_WITHOUT_CELLS &&
        (!isBoxKnown || input.getLattice(system).hasSingleImage(settings->range)))
        return {Path::Cells, points.chooseSubwarpBits(numRows)};
    if (settings->isProduct() && points.hasOneSet() && !wide && device.getLanes() > 1 && numRows >= FEWEST_FOR_SYMMETRY)
        return {Path::Symmetric, 0};
    const bool isBlocked = numRows >= int64_t{2} * BLOCKED_ROWS * TILE_BLOCK && numPairs >= FEWEST_PAIRS_FOR_BLOCKING;
    return {Path::Tiles, isBlocked ? BLOCKED_ROWS : 1};
}

int DensitySums::getBatchSize(const Input& input, int64_t firstSystem) const {
    const Plan first = choosePlan(input, firstSystem);
    const int most = first.path == Path::Symmetric ? 1 : Gather::countBatch(input, firstSystem);
    int size = 1;
    while (size < most && choosePlan(input, firstSystem + size) == first)
        size++;
    return size;
}

void DensitySums::launchSymmetric(bool periodic, bool mayWait) {
    const int count = points.getNumRows();
    const int lanes = device.getLanes();
    const int64_t numStrips = divideUp(count, STRIP_ROWS);
    const int64_t numTiles =
        numStrips * divideUp(count, lanes) - numStrips * (numStrips - 1) / 2 * (STRIP_ROWS / lanes);
    const KernelName name = {"symmetricProduct.cc", "multiplySymmetric",
                             points.getDefines() + defineIf(periodic, "PERIODIC"), Threads::OneWave};
    const int64_t perSlice = tiles.getPairsPerLaunch() / STRIP_ROWS / lanes;
    launchInSlices(device, numTiles, perSlice, mayWait, [&](int64_t first, int64_t end) {
        device.launch(name, (end - first) * lanes, SYMMETRIC_BLOCK, points.points, points.groups, points.metrics, count,
                      first, end - first, rowSums.sums);
    });
}

void DensitySums::sum(const Input& input, int64_t firstSystem, int numSystems, int slot, bool mayWait,
                      Cleared cleared) {
    plan = choosePlan(input, firstSystem);
    switch (plan.path) {
    case Path::Cells:
        points.placeInCells(input, firstSystem, numSystems, settings->range, CellOrder::Fixed, slot, cleared);
        rowSums.reserve(points, [](int) { return 1; });
        return points.launchSubwarps(
            {"cellValues.cc", "sumCells", points.getDefines() + measure.getDefines()}, points.getNumRows(), plan.width,
            Arguments(squaredThreshold(settings->range), measure.getArguments(), rowSums.sums));
    case Path::Areas:
        AreaSums::requireBoxes(*settings, input, firstSystem, numSystems);
        points.placeInCells(input, firstSystem, numSystems, settings->range, CellOrder::Any, slot, cleared);
        rowSums.reserve(points, [](int) { return 1; });
        return areas.launch(*settings, points, rowSums.sums);
    case Path::Symmetric:
        points.placeForTiles(input, firstSystem, 1, settings->range, slot,
                             rowSums.reserveFixedPoint(points.countRows(firstSystem)), cleared);
        return launchSymmetric(input.isPeriodic(firstSystem), mayWait);
    case Path::Tiles:
        points.placeForTiles(input, firstSystem, numSystems, settings->range, slot, {}, cleared);
        tiles.cut(plan.width);
        rowSums.reserve(points, [&](int system) { return tiles.getNumChunks(system); });
        return tiles.launch(
            {"tileValues.cc", "sumTiles",
             points.getDefines() + measure.getDefines() + defineIf(true, "ROWS", std::to_string(plan.width))},
            mayWait, Arguments(measure.getArguments(), rowSums.spans, rowSums.sums));
    }
}

void DensitySums::finish(KernelName name, const Arguments& rest) {
    Gather& gather = points.gather;
    name.defines = measure.getDefines() + defineIf(points.hasGroups(), "HAS_GROUPS") +
                   defineIf(true, "Storage", wide ? "double" : "float") + name.defines;
    device.launch(name, points.getNumRows(), TILE_BLOCK, gather.positions, gather.geometries,
                  gather.getGeometryStride(), points.atoms, points.groups, points.spans, points.systemOfPoint,
                  points.getNumSystems(), points.getNumRows(), points.layouts, rowSums.spans, rowSums.sums, numPartners,
                  measure.getArguments(true), settings->isProduct() ? settings->getLogUnit() : 0.0,
                  settings->weightUnit, rest);
}

void DensitySums::addForces(Buffer& weights, Buffer& forceSums) {
    const std::string defines = points.getDefines() + measure.getDefines() + defineIf(points.hasOneSet(), "ONE_SET");
    const Arguments rest(measure.getArguments(), weights, forceSums);
    if (plan.path == Path::Cells) {
        points.launchSubwarps({"cellForces.cc", "addCellForces", defines}, points.getNumRows(), plan.width,
                              Arguments(squaredThreshold(settings->range), rest));
    } else if (points.getNumSources() > 0) {
        forceTiles.cut(1);
        forceTiles.launch({"tileForces.cc", "addTileForces", defines}, false, rest);
    }
}

} // namespace DensityPlugin
