#include "PairSearch.h"
#include <algorithm>
#include <limits>

namespace DensityPlugin {

namespace {

/** No less than the size of a Metric, which only the kernels know. */
constexpr int64_t METRIC_SIZE = 640;
constexpr int64_t ITEMS_PER_SEGMENT = 1024;
constexpr int64_t MOST_SEGMENTS = 512;
constexpr int64_t ENOUGH_THREADS = 1 << 18;

/** The limit on cells as wide as the reach. It leaves room for the empty space around a small molecule. */
int findMostCells(int numSources) {
    return std::max(numSources, static_cast<int>(std::clamp<int64_t>(int64_t{8} * numSources, 512, 16384)));
}

} // namespace

void scan(Device& device, const std::string& defines, Buffer& counts, const Arguments& length, int64_t mostItems,
          Buffer& segmentSums, Memory& starts, Buffer& total) {
    const auto numSegments =
        static_cast<int>(std::clamp<int64_t>(divideUp(mostItems, ITEMS_PER_SEGMENT), 1, MOST_SEGMENTS));
    const int64_t threads = int64_t{numSegments} * BLOCK;
    segmentSums.fit<int64_t>(MOST_SEGMENTS);
    device.launch({"scan.cc", "sumSegments", defines}, threads, BLOCK, counts, length, numSegments, segmentSums);
    device.launch({"scan.cc", "scanSegments", defines}, threads, BLOCK, counts, length, numSegments, segmentSums,
                  starts, total);
}

void PairSearch::setPoints(const PointSet& set) {
    numParticles = static_cast<int>(set.particles.size());
    numSources = static_cast<int>(set.sources.size());
    oneSet = set.hasOneSet();
    grouped = !set.groups.empty();
    gather.setPoints(set);
    std::vector<int> list = set.particles;
    if (!oneSet)
        list.insert(list.end(), set.sources.begin(), set.sources.end());
    atoms.assign(list);
    if (grouped) {
        std::vector<int> keys = set.groups;
        for (const int atom : set.particles)
            if (atom >= set.numAtoms)
                keys.push_back(set.getKey(atom));
        groups.assign(keys);
    }
}

void PairSearch::deriveLayout(double cutoff, int mostCells, int slot) {
    const int numFrames = gather.getNumFrames();
    device.launch(inLayout("deriveLayout"), int64_t{numFrames} * device.getLanes(), 32, gather.partBounds,
                  gather.getNumParts(), numFrames, gather.geometries, gather.getGeometryStride(), cutoff, mostCells,
                  numSources, layouts.fit<Layout>(numFrames), metrics.fit<char>(numFrames * METRIC_SIZE),
                  badAtoms.at(slot).fit<int>(numFrames));
}

void PairSearch::place(bool intoCells) {
    const int numPoints = getFirstSource() + numSources;
    const int64_t total = int64_t{gather.getNumFrames()} * numPoints;
    device.launch(inLayout("placePoints"), total, BLOCK, gather.positions, gather.getNumPositions(), atoms, numPoints,
                  gather.getNumFrames(), layouts, metrics, points.fit<char>(total * getPointSize()),
                  intoCells ? getFirstSource() : numPoints, cellCounts, ranks);
}

void PairSearch::gatherOnly(const Input& input, int64_t firstFrame, int numFrames, int slot) {
    gather.run(input, firstFrame, numFrames);
    deriveLayout(std::numeric_limits<double>::infinity(), 0, slot);
}

void PairSearch::placeForTiles(const Input& input, int64_t firstFrame, int numFrames, double cutoff, int slot,
                               Cleared first, Cleared second) {
    gather.run(input, firstFrame, numFrames, first, second);
    deriveLayout(cutoff, 0, slot);
    place(false);
}

void PairSearch::placeInCells(const Input& input, int64_t frame, double cutoff, bool fixedOrder, int slot,
                              Cleared cleared) {
    const int mostCells = findMostCells(numSources);
    const int64_t capacity = int64_t{mostCells} * CELL_SUBDIVISION + 1;
    cellStarts.fit<int>(capacity);
    ranks.fit<int>(numSources);
    order.fit<int>(numSources);
    sorted.fit<char>(numSources * getPointSize());
    gather.run(input, frame, 1, {&cellCounts.fit<int>(capacity), capacity * int64_t{sizeof(int)}}, cleared);
    deriveLayout(cutoff, mostCells, slot);
    place(true);
    scan(device, defineIf(true, "OF_CELLS"), cellCounts, Arguments(layouts), mostCells, segmentSums, cellStarts.get(),
         totalInCells);
    const Arguments cells(points, getFirstSource(), numSources, metrics, cellStarts);
    device.launch(inLayout("fillCells"), numSources, BLOCK, cells, ranks, sorted,
                  fixedOrder ? looseOrder.fit<int>(numSources) : order);
    if (fixedOrder)
        device.launch(inLayout("rankWithinCells"), numSources, BLOCK, cells, looseOrder, sorted, order);
}

void PairSearch::requireFinite(const Input& input, int64_t firstFrame, int numFrames, int slot) {
    const int* bad = badAtoms.at(slot).read<int>(numFrames);
    for (int frame = 0; frame < numFrames; frame++)
        if (bad[frame] != NO_ATOM)
            input.failBadPosition(firstFrame + frame, bad[frame]);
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
    device.launch(name, numItems << subwarpBits, TILE_BLOCK, points, sorted, order, cellStarts, metrics,
                  gather.positions, gather.geometries, groups, numParticles, oneSet, subwarpBits, rest);
}

} // namespace DensityPlugin
