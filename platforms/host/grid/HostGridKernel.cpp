#include "HostGridKernel.h"
#include "host/HostResults.h"
#include "openmmdensity/Interrupt.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** Writes convert(x) for each of the numbers, as the grid's type, from element `first` of the map on. */
template <class Convert>
void writeAs(const Grid& grid, const std::vector<double>& numbers, void* map, int64_t first, const Convert& convert) {
    if (grid.type == DataType::Float32)
        std::transform(numbers.begin(), numbers.end(), static_cast<float*>(map) + first, convert);
    else
        std::transform(numbers.begin(), numbers.end(), static_cast<double*>(map) + first, convert);
}

} // namespace

void HostGridKernel::configure(std::shared_ptr<const DensitySettings> newSettings) {
    settings = std::move(newSettings);
    numProbes = 0;
}

void HostGridKernel::computeMap(const Input& frame, const Grid& grid, void* values) {
    std::vector<double> piece;
    forEachPiece(grid, *settings, [&](const std::vector<Vec3>& points, int64_t first) {
        if (numProbes != points.size())
            pointKernel->configure(
                std::make_shared<DensitySettings>(settings->withProbes(static_cast<int>(points.size()))));
        numProbes = points.size();
        pointKernel->computeValues(frame.withProbes(points), VectorResults().bind("values", piece));
        writeAs(grid, piece, values, first, [&](double value) { return grid.offset + grid.scale * value; });
    });
}

void HostGridKernel::computeMaps(const Input& input, const Grid& grid, Results& results) {
    auto* values = static_cast<char*>(allocateOnHost(results, describeMaps(grid, &input), SMALLER_GRID));
    for (int64_t frame = 0; frame < input.getNumFrames() && grid.getNumPoints() > 0; frame++) {
        Frames storage;
        InterruptScope::check();
        computeMap(input.selectFrame(frame, storage), grid, values + frame * grid.getNumPoints() * sizeOf(grid.type));
    }
}

void HostGridKernel::addToSum(const Input& frame, const Grid& grid, bool isFirst) {
    InterruptScope::check();
    if (isFirst) {
        requireHostMemory(2 * describeMaps(grid).getBytes(), "the sum of maps", SMALLER_GRID);
        lastMap.resize(grid.getNumPoints());
        sum.assign(grid.getNumPoints(), 0);
    }
    if (!sum.empty())
        computeMap(frame, grid, lastMap.data());
    std::transform(sum.begin(), sum.end(), lastMap.begin(), sum.begin(), std::plus<>());
}

void HostGridKernel::computeMean(const Grid& grid, int64_t count, Results& results) {
    writeAs(grid, sum, allocateOnHost(results, describeMaps(grid), SMALLER_GRID), 0,
            [&](double total) { return total / static_cast<double>(count); });
}

} // namespace DensityPlugin
