#include "DeviceGrid.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

/** A brick of a coarser grid than this meets mostly sources that reach few of its points. */
constexpr double LARGEST_BRICK_IN_RANGES = 2;
/** The points of a brick along y. The rest of a warp's lanes go along x. */
constexpr int TALLEST_BRICK = 8;

} // namespace

void DeviceGrid::configure(std::shared_ptr<const DensitySettings> newSettings) {
    settings = std::move(newSettings);
    numProbes.reset();
}

void DeviceGrid::useProbes(int count) {
    if (numProbes != count)
        sums.configure(std::make_shared<DensitySettings>(settings->withProbes(count)));
    numProbes = count;
}

void DeviceGrid::compute(const Input& frame, const Grid& grid, Memory& values, int64_t first) {
    if (grid.getNumPoints() > 0 && !sumBricks(frame, grid, values, first))
        sumPoints(frame, grid, values, first);
}

void DeviceGrid::finishAndCheck(const Input& frame) {
    device.finish();
    sums.points.requireFinite(frame, 0, 1, 0);
    InterruptScope::check();
}

void DeviceGrid::sumPoints(const Input& frame, const Grid& grid, Memory& values, int64_t first) {
    forEachPiece(grid, *settings, [&](const std::vector<Vec3>& points, int64_t firstOfPiece) {
        const Input probed = frame.withProbes(points);
        useProbes(static_cast<int>(points.size()));
        sums.points.gather.queue(probed, Use::Unwrapped, [&] { sums.sum(probed, 0, 1, 0, true); });
        sums.finish({"gridValues.cc", "writeGridValues", defineOutputType(grid.type)},
                    Arguments(grid.scale, grid.offset, values, first + firstOfPiece));
        finishAndCheck(probed);
    });
}

bool DeviceGrid::sumBricks(const Input& frame, const Grid& grid, Memory& values, int64_t first) {
    const int height = std::min(device.getLanes(), TALLEST_BRICK);
    const std::array<int, 3> brickShape = {device.getLanes() / height, height, BRICK_DEPTH};
    Bricks bricks = {
        toPosition(grid.origin), toPosition(grid.spacing), grid.scale * settings->weightUnit, grid.offset, 0, {}, {}};
    Vec3 diagonal;
    Vec3 extent;
    int64_t numBricks = 1;
    for (int k = 0; k < 3; k++) {
        bricks.shape[k] = static_cast<int>(grid.shape[k]);
        bricks.numBricks[k] = static_cast<int>(divideUp(grid.shape[k], brickShape[k]));
        numBricks *= bricks.numBricks[k];
        diagonal[k] = (brickShape[k] - 1) * grid.spacing[k];
        extent[k] = grid.spacing[k] * bricks.numBricks[k] * brickShape[k];
    }
    // The margin covers the kernel's float arithmetic.
    bricks.brickRadius = std::sqrt(diagonal.dot(diagonal)) / 2 * 1.0001;
    const double reach = settings->range + bricks.brickRadius;
    if (settings->program || frame.hasDeviceBoxes() || !frame.getLattice(0).hasSingleImage(reach) ||
        bricks.brickRadius > LARGEST_BRICK_IN_RANGES * settings->range || !std::isfinite(reach))
        return false;

    // The cells must cover the grid as well as the sources.
    std::vector<Vec3> corners;
    corners.reserve(8);
    for (int k = 0; k < 8; k++)
        corners.push_back(grid.origin + Vec3(extent[0] * (k & 1), extent[1] * (k >> 1 & 1), extent[2] * (k >> 2)));
    const Input probed = frame.withProbes(corners);
    useProbes(0);
    PairSearch& points = sums.points;
    // Terms that merely fade keep their digits in a tail, so their grids are spared a look at the sizes.
    const double leastPeak = settings->type.usesRadii ? 0 : sums.measure.getLeastPeak();
    std::array<int, 2> found{};
    const Cleared cleared = {&sizes.fit<int64_t>(2), 2 * sizeof(int64_t)};
    points.gather.queue(probed, Use::Unwrapped, [&] {
        points.placeInCells(probed, 0, 1, reach, CellOrder::Fixed, 0, cleared);
        const std::string defines = points.getDefines() + sums.measure.getDefines() + defineOutputType(grid.type) +
                                    defineIf(true, "BRICK_HEIGHT", std::to_string(height));
        points.launchSubwarps({"bricks.cc", "sumBricks", defines}, numBricks, device.getLaneBits(),
                              Arguments(reach * reach, sums.measure.getArguments(), points.layouts, bricks, values,
                                        first, settings->numbers.threshold, leastPeak, sizes));
    });
    finishAndCheck(probed);
    if (leastPeak > 0)
        device.download(sizes.get(), 0, found.data(), sizeof(found));
    return found[0] == 0 || found[1] != 0;
}

} // namespace DensityPlugin
