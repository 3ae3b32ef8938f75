#include "PairSearch.h"
#include <algorithm>
#include <cmath>
#include <limits>

namespace DensityPlugin {

namespace {

/** No less than the size of a Metric, which only the kernels know. */
constexpr int64_t METRIC_SIZE = 704;
constexpr int64_t ENOUGH_THREADS = 1 << 18;
/** A row of the cells with a few thousand neighbors takes as long as this many pairs of the tiles. */
constexpr int64_t TILE_PAIRS_PER_ITEM = 8192;
/** Up to this many segments for each system, reading its cells again and again is quicker than a second kernel. */
constexpr int MOST_SEGMENTS_IN_ONE_PASS = 8;

/** The limit on cells as wide as the reach. It leaves room for the empty space around a small molecule. */
int findMostCells(int numRows, int numSources) {
    constexpr int64_t ROOMY = 16384;
    const int64_t withRoom = std::min(ROOMY, 8 * (int64_t{numSources} + std::min(numRows, 64)));
    return std::max({1, numSources, static_cast<int>(withRoom)});
}

} // namespace

void PairSearch::uploadAtoms(const std::vector<int>& particles, const std::vector<int>& sources) {
    atoms.fit<int>(int64_t{getFirstSource()} + numSources);
    device.upload(atoms.get(), 0, particles.data(), particles.size() * sizeof(int));
    if (!oneSet)
        device.upload(atoms.get(), particles.size() * sizeof(int), sources.data(), sources.size() * sizeof(int));
}

void PairSearch::setPoints(const PointSet& set) {
    numParticles = static_cast<int>(set.particles.size());
    numSources = static_cast<int>(set.sources.size());
    oneSet = set.hasOneSet();
    grouped = !set.groups.empty();
    systems.reset();
    gather.setPoints(set);
    uploadAtoms(set.particles, set.sources);
    if (grouped) {
        std::vector<int> keys = set.groups;
        for (const int atom : set.particles)
            if (atom >= set.numAtoms)
                keys.push_back(set.getKey(atom));
        groups.assign(keys);
    }
}

bool PairSearch::followSystems(const PointSet& set, const Input& input) {
    if (input.isRagged() ? systems && systems->starts == input.getFrames().systems : !systems)
        return false;
    const auto isRegrouped = [&] {
        return systems && (systems->particles != set.particles || systems->sources != set.sources);
    };
    const bool wasRegrouped = isRegrouped();
    systems.reset();
    if (input.isRagged())
        systems.emplace(set, input.getFrames().systems);
    if (systems)
        resultRows.assign(systems->rows);
    if (isRegrouped())
        uploadAtoms(systems->particles, systems->sources);
    else if (wasRegrouped)
        uploadAtoms(set.particles, set.sources);
    return true;
}

int PairSearch::countRows(int64_t system) const {
    return systems ? systems->firstParticles[system + 1] - systems->firstParticles[system] : numParticles;
}

int PairSearch::countSources(int64_t system) const {
    return systems ? systems->firstSources[system + 1] - systems->firstSources[system] : numSources;
}

void PairSearch::describeSystems(const Input& input, int64_t firstSystem, int numSystems, int leastCells) {
    ownCells.reset();
    if (!systems)
        input.requireEqualSystems();
    Gather::requireBatch(input, numSystems);
    const int numPositions = input.getNumAtoms() + static_cast<int>(input.getProbes().size());
    std::vector<SystemSpan> list(numSystems + 1);
    for (int k = 0; k < numSystems; k++) {
        const int64_t system = firstSystem + k;
        SystemSpan& span = list[k];
        span.numRows = countRows(system);
        span.numSources = countSources(system);
        span.firstRowAtom = systems ? systems->firstParticles[system] : 0;
        span.firstSourceAtom = getFirstSource() + (systems ? systems->firstSources[system] : 0);
        span.firstPosition = systems ? static_cast<int>(-systems->starts[firstSystem]) : k * numPositions;
        span.mostCells = leastCells > 0 ? std::max(leastCells, findMostCells(span.numRows, span.numSources)) : 0;
        list[k + 1].firstRow = span.firstRow + span.numRows;
        list[k + 1].firstSource = span.firstSource + span.numSources;
        list[k + 1].firstCell = span.firstCell + int64_t{span.mostCells} * CELL_SUBDIVISION + 1;
    }
    spans.update(std::move(list));
}

void PairSearch::deriveLayout(Reach reach, int slot) {
    const int count = getNumSystems();
    device.launch(inFile("layout.cc", "deriveLayout"), int64_t{count} * device.getLanes(), 32, gather.partBounds,
                  gather.spans, spans, count, gather.geometries, gather.getGeometryStride(), reach.cutoff,
                  reach.numSources, reach.scale, layouts.fit<Layout>(count), metrics.fit<char>(count * METRIC_SIZE),
                  badAtoms.at(slot).fit<int>(count));
}

void PairSearch::place(int firstBinned) {
    const int numPoints = getNumPoints();
    device.launch(inFile("layout.cc", "placePoints"), numPoints, BLOCK, gather.positions, atoms, spans, getNumSystems(),
                  getFirstSourcePoint(), numPoints, layouts, metrics, points.fit<char>(numPoints * getPointSize()),
                  systemOfPoint.fit<int>(getNumSystems() > 1 ? numPoints : 0), firstBinned, cellCounts, ranks);
}

void PairSearch::gatherOnly(const Input& input, int64_t firstSystem, int numSystems, int slot) {
    describeSystems(input, firstSystem, numSystems, 0);
    gather.run(input, firstSystem, numSystems);
    deriveLayout(std::numeric_limits<double>::infinity(), slot);
}

void PairSearch::placeForTiles(const Input& input, int64_t firstSystem, int numSystems, double cutoff, int slot,
                               Cleared cleared, bool onlyDistances) {
    describeSystems(input, firstSystem, numSystems, 0);
    gather.run(input, firstSystem, numSystems, cleared);
    deriveLayout(cutoff, slot);
    if (onlyDistances && gather.isSkewed() && !wide && std::isinf(cutoff))
        device.launch({"centring.cc", "centreLayouts", ""}, int64_t{numSystems} * device.getLanes(), 32, numSystems,
                      gather.geometries, gather.getGeometryStride(), layouts, metrics);
    place(getNumPoints());
}

void PairSearch::sortIntoCells(int numSets, bool fixedOrder) {
    const int firstBinned = numSets > 1 ? 0 : getFirstSourcePoint();
    const int numBinned = getNumPoints() - firstBinned;
    ranks.fit<int>(numBinned);
    place(firstBinned);

    bool hasTwoPasses = false;
    for (int k = 0; k < getNumSystems() && !hasTwoPasses; k++)
        hasTwoPasses = gather.spans[k + 1].firstPart - gather.spans[k].firstPart > MOST_SEGMENTS_IN_ONE_PASS;
    const int64_t numSegments = int64_t{numSets} * gather.getNumParts();
    const Arguments segments(gather.spans, spans, getNumSystems(), gather.getNumParts(), numSets, layouts, cellCounts);
    segmentSums.fit<int>(numSegments);
    if (hasTwoPasses)
        device.launch(inFile("cellSort.cc", "sumCellSegments"), numSegments * BLOCK, BLOCK, segments, segmentSums);
    device.launch(inFile("cellSort.cc", "findCellStarts"), numSegments * BLOCK, BLOCK, segments, hasTwoPasses,
                  segmentSums, cellStarts);

    const Arguments cells(points, systemOfPoint, spans, getNumSystems(), getFirstSourcePoint(), firstBinned,
                          getNumPoints(), metrics, cellStarts);
    order.fit<int>(numBinned);
    sorted.fit<char>(numBinned * getPointSize());
    device.launch(inFile("cellSort.cc", "fillCells"), numBinned, BLOCK, cells, ranks, sorted,
                  fixedOrder ? looseOrder.fit<int>(numBinned) : order);
    if (fixedOrder)
        device.launch(inFile("cellSort.cc", "rankWithinCells"), numBinned, BLOCK, cells, looseOrder, sorted, order);
}

void PairSearch::placeInCells(const Input& input, int64_t firstSystem, int numSystems, Reach reach, CellOrder cellOrder,
                              int slot, Cleared cleared, int leastCells) {
    describeSystems(input, firstSystem, numSystems, leastCells);
    const bool isBoth = cellOrder == CellOrder::FixedWithRows;
    const int numSets = (isBoth || cellOrder == CellOrder::WithRows) && !oneSet ? 2 : 1;
    const CellKind kind = {
        reach.cutoff, reach.numSources, reach.scale, numSets, isBoth || cellOrder == CellOrder::Fixed, leastCells};
    if (borrowCells(kind))
        return gather.clear(cleared);
    ownCells = kind;
    const int64_t numCells = numSets * spans.back().firstCell;
    cellStarts.fit<int>(numCells);
    gather.run(input, firstSystem, numSystems, {&cellCounts.fit<int>(numCells), numCells * int64_t{sizeof(int)}},
               cleared);
    deriveLayout(reach, slot);
    sortIntoCells(numSets, isBoth || cellOrder == CellOrder::Fixed);
}

void PairSearch::requireFinite(const Input& input, int64_t firstSystem, int numSystems, int slot) {
    const int* bad = badAtoms.at(slot).read<int>(numSystems);
    for (int k = 0; k < numSystems; k++) {
        if (bad[k] == BAD_BOX)
            gather.boxes.failBadBox(input, firstSystem + k);
        if (bad[k] <= BAD_VALUE)
            input.failBadValue(firstSystem + k, BAD_VALUE - bad[k]);
        if (bad[k] != NO_ATOM)
            input.failBadPosition(firstSystem + k, bad[k]);
    }
}

std::string PairSearch::getDefines() const {
    return defineIf(wide, "WIDE") + defineIf(gather.isSkewed(), "SKEWED") + defineIf(grouped, "HAS_GROUPS");
}

int PairSearch::chooseSubwarpBits(int64_t numRows) const {
    int bits = 0;
    while (bits < device.getLaneBits() && (bits < FEWEST_SUBWARP_BITS || numRows << bits < ENOUGH_THREADS))
        bits++;
    return bits;
}

void PairSearch::launchSubwarps(KernelName name, int64_t numItems, int subwarpBits, const Arguments& rest) {
    name.threads = Threads::All;
    name.defines += defineIf(getNumSystems() > 1 || systems, "BATCHED");
    const Arguments cells(points, sorted, order, cellStarts, metrics, gather.positions, gather.geometries,
                          gather.getGeometryStride(), spans, systemOfPoint, groups, getNumRows(), oneSet, subwarpBits);
    if (!wide)
        return device.launch(name, numItems << subwarpBits, TILE_BLOCK, cells, rest);
    const int64_t perSlice = divideUp(device.getPairsPerLaunch(true), TILE_PAIRS_PER_ITEM * TILE_BLOCK) * TILE_BLOCK;
    for (int64_t first = 0; first < numItems; first += perSlice) {
        const int64_t end = std::min(numItems, first + perSlice);
        device.launch(name, (end - first) << subwarpBits, TILE_BLOCK, cells, static_cast<int>(first),
                      static_cast<int>(end), rest);
    }
}

} // namespace DensityPlugin
