#include "DeviceMultigrid.h"
#include <numeric>

namespace DensityPlugin {

using namespace Poisson;

namespace {

/** The blocks that share a sum over the grid. Enough to fill a large GPU, and few enough for each to add them up. */
constexpr int MOST_SUM_PARTS = 1024;
/** One block takes the levels of at most this many nodes. */
constexpr int SMALL_LEVEL = 2560;

KernelName inMultigrid(const char* function) {
    return {"multigrid.cc", function, ""};
}

std::vector<Level> listLevels(const NodeGrid& grid, bool willSolve) {
    std::vector<Level> levels = {{grid, 0, 0}};
    while (willSolve && !isCoarsest(levels.back().grid))
        levels.push_back(findCoarser(levels.back()));
    return levels;
}

int countQuads(const Level& level) {
    return (countNodes(level.grid) - 2 * findStride(level.grid, 0)) / 4;
}

} // namespace

void clearBuffer(Device& device, Buffer& buffer, int64_t bytes) {
    constexpr int64_t BYTES_PER_THREAD = 16;
    device.launch({"dielectricMaps.cc", "clearWords", ""}, divideUp(bytes, BYTES_PER_THREAD), BLOCK, buffer, bytes / 4);
}

double DeviceMultigrid::countBytes(const NodeGrid& grid, bool willSolve) {
    const double numInAll = findCoarser(listLevels(grid, willSolve).back()).offset;
    return sizeof(float) * (willSolve ? 8 * numInAll + 2.0 * countNodes(grid) : 4 * numInAll);
}

double DeviceMultigrid::getBytes() const {
    size_t bytes = 0;
    for (const Buffer* buffer : {&edges, &screening, &solution, &inverse, &b, &results, &spares, &direction})
        bytes += buffer->getBytes();
    return static_cast<double>(bytes);
}

void DeviceMultigrid::setGrid(const NodeGrid& grid, bool willSolve) {
    levels = listLevels(grid, willSolve);
    const int64_t numInAll = findCoarser(levels.back()).offset;
    edges.fit<float>(3 * numInAll);
    screening.fit<float>(numInAll);
    for (Buffer* buffer : {&inverse, &b, &results, &spares})
        buffer->fit<float>(willSolve ? numInAll : 0);
    for (Buffer* buffer : {&solution, &direction})
        buffer->fit<float>(willSolve ? countNodes(grid) : 0);
    numParts = static_cast<int>(std::min<int64_t>(divideUp(countQuads(levels[0]), BLOCK), MOST_SUM_PARTS));
    sums.fit<double>(2 * MOST_SUM_PARTS + 1);
    norms.fit<double>(MOST_SUM_PARTS);
}

void DeviceMultigrid::prepare() {
    for (const Level& level : levels)
        device.launch(inMultigrid("prepareLevel"), countNodes(level.grid), BLOCK, level, levels[0].grid, edges,
                      screening, inverse, b, results, spares);
}

void DeviceMultigrid::start(Buffer& sources, float scale) {
    clearBuffer(device, direction, int64_t{sizeof(float)} * countNodes(levels[0].grid));
    device.launch(inMultigrid("startGradients"), int64_t{numParts} * BLOCK, BLOCK, levels[0].grid, edges, screening,
                  sources, scale, solution, b, numParts, sums, norms);
}

// The vectors take turns as they do in cycleSmallLevels.
void DeviceMultigrid::descend(const Level& level) {
    Buffer* x = &results;
    Buffer* next = &spares;
    device.launch(inMultigrid("startSmoothing"), countQuads(level), BLOCK, level, edges, inverse, b, *x);
    for (int step = 2; step < SMOOTHING_STEPS; step++, std::swap(x, next))
        device.launch(inMultigrid("smoothLevel"), countQuads(level), BLOCK, level, edges, inverse, b, step, *x, *next);
    device.launch(inMultigrid("descendLevel"), countNodes(findCoarser(level).grid), BLOCK, level, edges, inverse, b,
                  *x);
}

void DeviceMultigrid::ascend(const Level& level) {
    Buffer* x = SMOOTHING_STEPS % 2 == 0 ? &results : &spares;
    Buffer* next = x == &results ? &spares : &results;
    device.launch(inMultigrid("ascendLevel"), countQuads(level), BLOCK, level, results, *x);
    for (int step = 0; step < SMOOTHING_STEPS; step++, std::swap(x, next)) {
        if (level.number == 0 && step == SMOOTHING_STEPS - 1)
            device.launch(inMultigrid("finishCycle"), int64_t{numParts} * BLOCK, BLOCK, level, edges, inverse, b, *x,
                          *next, numParts, sums);
        else
            device.launch(inMultigrid("smoothLevel"), countQuads(level), BLOCK, level, edges, inverse, b, step, *x,
                          *next);
    }
}

void DeviceMultigrid::iterate() {
    size_t small = 0;
    do
        descend(levels[small++]);
    while (countNodes(levels[small].grid) > SMALL_LEVEL);
    device.launch(inMultigrid("cycleSmallLevels"), BLOCK, BLOCK, levels[small], static_cast<int>(levels.size()), edges,
                  inverse, b, results, spares);
    while (small > 0)
        ascend(levels[--small]);

    const NodeGrid& grid = levels[0].grid;
    const int64_t numThreads = int64_t{numParts} * BLOCK;
    device.launch(inMultigrid("turnDirection"), numThreads, BLOCK, grid, results, direction, numParts, sums);
    device.launch(inMultigrid("applyToDirection"), numThreads, BLOCK, grid, edges, screening, direction, spares,
                  numParts, sums);
    device.launch(inMultigrid("advanceSolution"), numThreads, BLOCK, grid, direction, spares, solution, b, numParts,
                  sums, norms);
}

double DeviceMultigrid::readNorm() {
    device.finish();
    const auto* parts = norms.read<double>(numParts);
    return std::accumulate(parts, parts + numParts, 0.0);
}

} // namespace DensityPlugin
