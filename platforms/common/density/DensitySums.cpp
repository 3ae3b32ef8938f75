#include "DensitySums.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

/** Up to this many pairs, the tiles are better than building a cell list, in a running simulation too. */
constexpr int64_t MOST_PAIRS_WITHOUT_CELLS = int64_t{1} << 22;
/** An H100's nanoseconds for an ordered pair. */
constexpr double SYMMETRIC_PAIR_COST = 1.6e-4, TILE_PAIR_COST = 5.5e-4;
/** A pair that finish() computes again takes as long as this many pairs of the tiles in double. */
constexpr int64_t TILE_PAIRS_PER_EXACT_PAIR = 2;
/** From this size on, a thread of the tiles keeps several rows. */
constexpr int64_t FEWEST_PAIRS_FOR_BLOCKING = int64_t{1} << 26;
constexpr int BLOCKED_ROWS = 4;

/** The cells take several images in double, so they must leave out all but this part of the pairs to beat the tiles. */
constexpr double MOST_SHARE_OF_IMAGE_CELLS = 1.0 / 8;

static_assert(MOST_IMAGES == Limits::images);

/** The part of all pairs that lie in neighboring cells, if the atoms fill the box and spread far beyond it. */
double estimateShareInCells(const Lattice& lattice, double range) {
    double share = lattice.getNumPeriodic() < 3 ? 0 : 1;
    for (int k = 0; k < lattice.getNumPeriodic(); k++)
        share *= std::min(1.0, 3 * range / lattice.getWidth(k));
    return share;
}

} // namespace

DensitySums::DensitySums(Device& device) : device(device), wide(device.getContext().getUseDoublePrecision()) {}

void DensitySums::configure(std::shared_ptr<const DensitySettings> newSettings) {
    if (newSettings->program)
        steps.configure(newSettings->program, newSettings->range);
    readsPositions = newSettings->program && newSettings->program->reads(Op::Coordinate);
    measure.configure(*newSettings);
    settings = std::move(newSettings);
    mesh.forget();
    points.setPoints(settings->points);
    if (settings->isArea())
        areas.configure(*settings);
    if (settings->type.isLogProduct())
        numPartners.assign(settings->countPartners());
}

void DensitySums::followSystems(const Input& input) {
    if (!points.followSystems(settings->points, input))
        return;
    mesh.forget();
    if (settings->type.isLogProduct())
        numPartners.assign(settings->countPartners(input.isRagged() ? &*points.getSystems() : nullptr));
}

void DensitySums::followGlobals(const Input& input) {
    if (settings->program)
        steps.followGlobals(input);
}

bool DensitySums::isSymmetric(int64_t system) const {
    return settings->isProduct() && points.hasOneSet() && strips.suits(points.countRows(system));
}

double DensitySums::estimateDirectCost(int64_t system) const {
    return (isSymmetric(system) ? SYMMETRIC_PAIR_COST : TILE_PAIR_COST) * points.countRows(system) *
           points.countSources(system);
}

bool DensitySums::mayUseMesh(const Input& input, int64_t system) const {
    return mesh.maySuit(*settings, input, system, estimateDirectCost(system));
}

DensitySums::Plan DensitySums::choosePlan(const Input& input, int64_t system) const {
    if (settings->isArea())
        return {Path::Areas, 0};
    if (settings->program)
        return {Path::Steps, steps.describePlan(system)};
    const int64_t numRows = points.countRows(system);
    const int64_t numPairs = numRows * points.countSources(system);
    if (const double range = settings->range; std::isfinite(range) && numPairs > MOST_PAIRS_WITHOUT_CELLS) {
        if (!input.hasDeviceBoxes() && input.getLattice(system).hasSingleImage(range))
            return {Path::Cells, points.chooseSubwarpBits(numRows)};
        if (input.hasDeviceBoxes() || estimateShareInCells(input.getLattice(system), range) < MOST_SHARE_OF_IMAGE_CELLS)
            return {Path::ImageCells, points.chooseSubwarpBits(numRows)};
    }
    if (isSymmetric(system))
        return {Path::Symmetric,
                SymmetricPath::needsWholeNumbers(points.countRows(system), input.isPeriodic(system)) ? 1 : 0};
    const bool isBlocked = !std::isfinite(settings->range) && numRows >= int64_t{2} * BLOCKED_ROWS * TILE_BLOCK &&
                           numPairs >= FEWEST_PAIRS_FOR_BLOCKING;
    return {Path::Tiles, isBlocked ? BLOCKED_ROWS : 1};
}

int DensitySums::getBatchSize(const Input& input, int64_t firstSystem) const {
    const Plan first = choosePlan(input, firstSystem);
    const int most = mayUseMesh(input, firstSystem) ? 1 : Gather::countBatch(input, firstSystem);
    int size = 1;
    while (size < most && choosePlan(input, firstSystem + size) == first && !mayUseMesh(input, firstSystem + size))
        size++;
    return size;
}

void DensitySums::sum(const Input& input, int64_t firstSystem, int numSystems, int slot, bool mayWait) {
    Request request = {firstSystem, numSystems, slot, mayWait, false};
    if (!mayUseMesh(input, firstSystem))
        return sumDirectly(input, request);
    points.gather.withOneRun(input, firstSystem, [&] {
        hasAllPairs = false;
        if (mesh.sum(*settings, input, firstSystem, estimateDirectCost(firstSystem), measure.getCoefficients(), slot,
                     mayWait, rowSums))
            return;
        request.isScattered = mesh.wasScattered();
        sumDirectly(input, request);
    });
}

void DensitySums::sumForForces(const Input& input) {
    sumDirectly(input, {0, 1, 0, false, true});
}

void DensitySums::sumDirectly(const Input& input, const Request& request) {
    const auto [firstSystem, numSystems, slot, mayWait, isForForces, isScattered] = request;
    plan = choosePlan(input, firstSystem);
    if (plan.path == Path::Symmetric && isScattered)
        plan.width = 1;
    hasAllPairs = plan.path == Path::Tiles || plan.path == Path::Symmetric;
    imagesPerPair =
        plan.path == Path::Tiles ? static_cast<int64_t>(settings->countMostImages(input, firstSystem, numSystems)) : 1;
    switch (plan.path) {
    case Path::Steps:
        return steps.goForward(input, firstSystem, numSystems, slot, mayWait, isForForces, rowSums);
    case Path::Cells:
    case Path::ImageCells:
        points.placeInCells(input, firstSystem, numSystems, settings->range, CellOrder::Fixed, slot);
        rowSums.reserve(points, [](int) { return 1; });
        return points.launchSubwarps(
            {"cellValues.cc", "sumCells",
             points.getDefines() + measure.getDefines() + defineIf(plan.path == Path::ImageCells, "MANY_IMAGES")},
            points.getNumRows(), plan.width,
            Arguments(squaredThreshold(settings->range), measure.getArguments(), rowSums.sums));
    case Path::Areas:
        AreaSums::requireBoxes(*settings, input, firstSystem, numSystems);
        points.placeInCells(input, firstSystem, numSystems, areas.getReach(), CellOrder::Any, slot);
        rowSums.reserve(points, [](int) { return 1; });
        return areas.launch(*settings, points, firstSystem, rowSums.sums);
    case Path::Symmetric: {
        int64_t numRows = 0;
        for (int k = 0; k < numSystems; k++)
            numRows += points.countRows(firstSystem + k);
        points.placeForTiles(input, firstSystem, numSystems, settings->range, slot,
                             rowSums.reserveFixedPoint(numSystems, numRows, plan.width != 0), !isForForces);
        return strips.launch(plan.width != 0, mayWait, rowSums);
    }
    case Path::Tiles:
        points.placeForTiles(input, firstSystem, numSystems, settings->range, slot, {}, !isForForces);
        tiles.cut(plan.width, imagesPerPair);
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
                   defineIf(true, "Storage", wide ? "double" : "float") +
                   defineIf(settings->type.isLogProduct() && settings->isWeighted && !wide, "FEWEST_FLOAT_TERMS",
                            std::to_string(FEWEST_FLOAT_TERMS)) +
                   name.defines;
    const Arguments rows(gather.positions, gather.geometries, gather.getGeometryStride(), points.atoms, points.groups,
                         points.spans, points.systemOfPoint, points.getNumSystems(), points.getNumRows(),
                         points.layouts, rowSums.spans, rowSums.sums, numPartners, measure.getArguments(true),
                         settings->isProduct() ? settings->getLogUnit() : 0.0, settings->weightUnit,
                         measure.getLeastPeak());
    // Any row of a direct sum may have to be computed again against all its sources.
    const int64_t numRows = points.getNumRows();
    int mostSources = 1;
    for (int system = 0; hasAllPairs && system < points.getNumSystems(); system++)
        mostSources = std::max(mostSources, points.spans[system].numSources);
    const int64_t numBlocks =
        device.getPairsPerLaunch(true) / (TILE_PAIRS_PER_EXACT_PAIR * TILE_BLOCK * mostSources * imagesPerPair);
    const int64_t perSlice =
        std::max<int64_t>(numBlocks, device.getContext().getNumThreadBlocks() / 4 + 1) * TILE_BLOCK;
    for (int64_t first = 0; first < numRows; first += perSlice) {
        const int64_t end = std::min(numRows, first + perSlice);
        device.launch(name, end - first, TILE_BLOCK, rows, static_cast<int>(first), static_cast<int>(end), rest);
    }
}

void DensitySums::addForces(Buffer& weights, Buffer& forceSums, Buffer& slopes) {
    if (plan.path == Path::Steps)
        return steps.goBack(weights, forceSums, slopes);
    const std::string defines = points.getDefines() + measure.getDefines() + defineIf(points.hasOneSet(), "ONE_SET") +
                                defineIf(plan.path == Path::ImageCells, "MANY_IMAGES");
    const Arguments rest(measure.getArguments(), weights, forceSums);
    if (plan.path == Path::Cells || plan.path == Path::ImageCells) {
        points.launchSubwarps({"cellForces.cc", "addCellForces", defines}, points.getNumRows(), plan.width,
                              Arguments(squaredThreshold(settings->range), rest));
    } else if (points.getNumSources() > 0) {
        forceTiles.cut(1, imagesPerPair);
        forceTiles.launch({"tileForces.cc", "addTileForces", defines}, false, rest);
    }
}

} // namespace DensityPlugin
