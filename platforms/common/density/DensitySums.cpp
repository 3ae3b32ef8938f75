#include "DensitySums.h"
#include "density/Formulas.h"
#include "openmm/common/ExpressionUtilities.h"
#include "openmmdensity/Interrupt.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

using Kind = Measure::Kind;

// Every choice below depends on the settings and the frame alone, so that a frame's values do not depend on the batch
// that it is in.

/** Up to this many pairs, the tiles finish sooner than a cell list can be built. They also take frames in batches. */
constexpr int64_t MOST_PAIRS_WITHOUT_CELLS = int64_t{1} << 24;
/** A running simulation has other work for the device, which the cells leave more room for. */
constexpr int64_t MOST_LIVE_PAIRS_WITHOUT_CELLS = int64_t{1} << 22;
/** From this many particles on, there are enough strips for the symmetric kernel. */
constexpr int FEWEST_FOR_SYMMETRY = 4096;
/** From this size on, a thread of the tiles keeps several rows. */
constexpr int64_t FEWEST_PAIRS_FOR_BLOCKING = int64_t{1} << 26;
constexpr int BLOCKED_ROWS = 4;
/** A launch takes a few milliseconds on a large GPU, and stays far below a second on a small one. */
constexpr int64_t PAIRS_PER_LAUNCH = int64_t{1} << 33;
constexpr int64_t PAIRS_PER_LAUNCH_ON_CPU = int64_t{1} << 26;
constexpr int64_t LONGEST_CHUNK = 32768;
constexpr int64_t MOST_CHUNKS_FOR_LENGTH = 32;
/** A brick of a coarser grid than this meets mostly sources that reach few of its points. */
constexpr double LARGEST_BRICK_IN_RANGES = 2;

std::string defineMeasure(OpenMM::ComputeContext& context, const DensitySettings& settings) {
    const Kind kind = settings.measure.getKind();
    std::string term;
    std::string slope;
    if (kind == Kind::Custom) {
        const Expression f = parseCustomMeasure(settings.measure.getExpression());
        const std::string prelude = "const real r = sqrt(r2); ";
        term = prelude + generateCode(context, {{"result = ", f.getParsed()}}, {{"r", "r"}}, "real");
        slope = prelude +
                generateCode(context, {{"result = ", f.differentiate("r").getParsed()}}, {{"r", "r"}}, "real") +
                "result = r2 > 0 ? result / r : 0;";
    } else {
        const char* arguments = kind == Kind::Gaussian       ? "(r2, sharpness, c);"
                                : kind == Kind::Coordination ? "(r2, c);"
                                                             : "(r2);";
        term = "result = " + settings.measure.getName() + "Term" + arguments;
        slope = "result = " + settings.measure.getName() + "Slope" + arguments;
    }
    return defineIf(true, "COMPUTE_TERM", term) + defineIf(true, "COMPUTE_SLOPE", slope) +
           defineIf(true, "POWER_N", std::to_string(settings.numbers.n)) +
           defineIf(true, "POWER_M", std::to_string(settings.numbers.m)) +
           defineIf(kind == Kind::DistanceProduct, "IS_PRODUCT") + defineIf(kind == Kind::Gaussian, "IS_GAUSSIAN") +
           defineIf(kind == Kind::Custom, "IS_CUSTOM") + defineIf(std::isfinite(settings.range), "HAS_CUTOFF");
}

/** Calls launch(first, end) for slices of `count` items. */
template <class Launch>
void launchInSlices(Device& device, int64_t count, int64_t perSlice, bool mayWait, Launch&& launch) {
    const int64_t numSlices = divideUp(count, perSlice);
    for (int64_t slice = 0; slice < numSlices; slice++) {
        if (slice > 0 && mayWait) {
            device.finish();
            InterruptScope::check();
        }
        launch(count * slice / numSlices, count * (slice + 1) / numSlices);
    }
}

} // namespace

std::string generateCode(OpenMM::ComputeContext& context,
                         const std::map<std::string, Lepton::ParsedExpression>& expressions,
                         const std::map<std::string, std::string>& variables, const std::string& type) {
    std::string code = context.getExpressionUtilities().createExpressions(expressions, variables, {}, {}, "temp", type);
    std::replace(code.begin(), code.end(), '\n', ' ');
    return code;
}

DensitySums::DensitySums(Device& device) : device(device), wide(device.getContext().getUseDoublePrecision()) {}

void DensitySums::configure(std::shared_ptr<const DensitySettings> newSettings) {
    measureDefines = defineMeasure(device.getContext(), *newSettings);
    settings = std::move(newSettings);
    points.setPoints(settings->points);
    if (settings->measure.getKind() == Kind::DistanceProduct)
        numPartners.assign(settings->countPartners());
    if (wide)
        sharpnesses.assign(settings->sharpness);
    else
        sharpnesses.assign(std::vector<float>(settings->sharpness.begin(), settings->sharpness.end()));
}

DensitySums::Path DensitySums::choosePath(const Input& input, int64_t frame) const {
    const int64_t numPairs = int64_t{points.getNumParticles()} * points.getNumSources();
    const int64_t mostPairs = input.isLive() ? MOST_LIVE_PAIRS_WITHOUT_CELLS : MOST_PAIRS_WITHOUT_CELLS;
    if (std::isfinite(settings->range) && numPairs > mostPairs &&
        input.getLattice(frame).hasSingleImage(settings->range))
        return Path::Cells;
    const bool isSymmetric = settings->measure.getKind() == Kind::DistanceProduct && points.hasOneSet() && !wide &&
                             device.getLanes() > 1 && points.getNumParticles() >= FEWEST_FOR_SYMMETRY;
    return isSymmetric ? Path::Symmetric : Path::Tiles;
}

int DensitySums::getBatchSize(const Input& input, int64_t firstFrame) const {
    const int64_t most = std::min<int64_t>(Gather::getBatchSize(input, 0), input.getNumFrames() - firstFrame);
    int size = 0;
    while (size < most && choosePath(input, firstFrame + size) == Path::Tiles)
        size++;
    return std::max(size, 1);
}

Arguments DensitySums::getMeasureArguments(bool inDouble) {
    if (inDouble)
        return Arguments(sharpnesses, Formulas<double>::loadConstants(settings->numbers));
    return Arguments(sharpnesses, Formulas<float>::loadConstants(settings->numbers));
}

// Sources are cut into chunks until one frame has enough items to fill the device, several times over if it is large.
int DensitySums::getChunkLength(int rowsPerThread) const {
    const int64_t numRowBlocks =
        std::max<int64_t>(1, divideUp(points.getNumParticles(), int64_t{rowsPerThread} * TILE_BLOCK));
    const int64_t wanted = int64_t{device.getContext().getNumThreadBlocks()} * (rowsPerThread > 1 ? 8 : 2);
    const int64_t forLength = std::min(divideUp(points.getNumSources(), LONGEST_CHUNK), MOST_CHUNKS_FOR_LENGTH);
    const int64_t length = divideUp(points.getNumSources(), std::max(divideUp(wanted, numRowBlocks), forLength));
    return static_cast<int>(std::max<int64_t>(1, divideUp(length, TILE_BLOCK)) * TILE_BLOCK);
}

void DensitySums::launchTiles(const KernelName& name, int rowsPerThread, bool mayWait, const Arguments& rest) {
    OpenMM::ComputeContext& context = device.getContext();
    const int chunkLength = getChunkLength(rowsPerThread);
    const int64_t rowsPerItem = int64_t{rowsPerThread} * TILE_BLOCK;
    const int64_t numItems = points.gather.getNumFrames() * divideUp(points.getNumParticles(), rowsPerItem) *
                             std::max<int64_t>(1, divideUp(points.getNumSources(), chunkLength));
    const int64_t numPairs = context.getIsCPU() ? PAIRS_PER_LAUNCH_ON_CPU : PAIRS_PER_LAUNCH;
    const int64_t perSlice = std::max<int64_t>(numPairs / (rowsPerItem * chunkLength), context.getNumThreadBlocks());
    launchInSlices(device, numItems, perSlice, mayWait, [&](int64_t first, int64_t end) {
        device.launch(name, (end - first) * TILE_BLOCK, TILE_BLOCK, points.points, points.metrics, points.groups,
                      points.getNumParticles(), points.getFirstSource(), points.getNumSources(), chunkLength,
                      static_cast<int>(first), static_cast<int>(end), rest);
    });
}

void DensitySums::launchSymmetric(bool periodic, bool mayWait) {
    const int count = points.getNumParticles();
    const int lanes = device.getLanes();
    const int64_t numStrips = divideUp(count, STRIP_ROWS);
    const int64_t numTiles =
        numStrips * divideUp(count, lanes) - numStrips * (numStrips - 1) / 2 * (STRIP_ROWS / lanes);
    const KernelName name = {"symmetricProduct.cc", "multiplySymmetric",
                             points.getDefines() + defineIf(periodic, "PERIODIC"), Threads::OneWave};
    launchInSlices(device, numTiles, PAIRS_PER_LAUNCH / STRIP_ROWS / lanes, mayWait, [&](int64_t first, int64_t end) {
        device.launch(name, (end - first) * lanes, SYMMETRIC_BLOCK, points.points, points.groups, points.metrics, count,
                      first, end - first, partialSums);
    });
}

void DensitySums::sum(const Input& input, int64_t firstFrame, int numFrames, int slot, bool mayWait, Cleared cleared) {
    const Lattice& lattice = input.getLattice(firstFrame);
    const int64_t numRows = points.getNumParticles();
    path = choosePath(input, firstFrame);
    if (path == Path::Cells) {
        numChunks = 1;
        points.placeInCells(input, firstFrame, settings->range, true, slot, cleared);
        points.launchSubwarps(
            {"cellValues.cc", "sumCells", points.getDefines() + measureDefines}, numRows,
            points.chooseSubwarpBits(numRows),
            Arguments(squaredThreshold(settings->range), getMeasureArguments(wide), partialSums.fit<double>(numRows)));
    } else if (path == Path::Symmetric) {
        numChunks = 0;
        const Cleared sums = {&partialSums.fit<int64_t>(2 * numRows), 2 * numRows * int64_t{sizeof(int64_t)}};
        points.placeForTiles(input, firstFrame, 1, settings->range, slot, sums, cleared);
        launchSymmetric(lattice.getNumPeriodic() > 0, mayWait);
    } else {
        const bool isBlocked = numRows >= int64_t{2} * BLOCKED_ROWS * TILE_BLOCK &&
                               numRows * points.getNumSources() >= FEWEST_PAIRS_FOR_BLOCKING;
        const int rowsPerThread = isBlocked ? BLOCKED_ROWS : 1;
        numChunks =
            static_cast<int>(std::max<int64_t>(1, divideUp(points.getNumSources(), getChunkLength(rowsPerThread))));
        points.placeForTiles(input, firstFrame, numFrames, settings->range, slot, {}, cleared);
        const std::string defines =
            points.getDefines() + measureDefines + defineIf(true, "ROWS", std::to_string(rowsPerThread));
        launchTiles({"tileValues.cc", "sumTiles", defines}, rowsPerThread, mayWait,
                    Arguments(getMeasureArguments(wide), partialSums.fit<double>(numFrames * numRows * numChunks)));
    }
}

void DensitySums::finish(const std::string& defines, const Arguments& destination) {
    Gather& gather = points.gather;
    const std::string common = measureDefines + defineIf(points.hasGroups(), "HAS_GROUPS") +
                               defineIf(true, "Storage", wide ? "double" : "float");
    device.launch({"rowValues.cc", "finishRows", common + defines},
                  int64_t{gather.getNumFrames()} * points.getNumParticles(), TILE_BLOCK, gather.positions,
                  gather.getNumPositions(), gather.geometries, gather.getGeometryStride(), points.atoms, points.groups,
                  points.getNumParticles(), points.getFirstSource(), points.getNumSources(), gather.getNumFrames(),
                  points.layouts, partialSums, numChunks, numPartners, getMeasureArguments(true),
                  std::log(settings->measure.findParameter("lengthUnit").value_or(1)), destination);
}

void DensitySums::addForces(Buffer& weights, Buffer& forceSums) {
    const std::string defines = points.getDefines() + measureDefines + defineIf(points.hasOneSet(), "ONE_SET");
    const Arguments rest(getMeasureArguments(wide), weights, forceSums);
    if (path == Path::Cells)
        points.launchSubwarps({"cellForces.cc", "addCellForces", defines}, points.getNumParticles(),
                              points.chooseSubwarpBits(points.getNumParticles()),
                              Arguments(squaredThreshold(settings->range), rest));
    else if (points.getNumSources() > 0)
        launchTiles({"tileForces.cc", "addTileForces", defines}, 1, false, rest);
}

bool DensitySums::sumGrid(const Input& input, const Grid& grid, Buffer& values) {
    const int height = std::min(device.getLanes(), 8);
    const std::array<int, 3> brickShape = {device.getLanes() / height, height, BRICK_DEPTH};
    Bricks bricks = {toPosition(grid.origin), toPosition(grid.spacing), grid.scale, grid.offset, 0, {}, {}};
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
    const Kind kind = settings->measure.getKind();
    if ((kind != Kind::Gaussian && kind != Kind::Coordination) || !input.getLattice(0).hasSingleImage(reach) ||
        bricks.brickRadius > LARGEST_BRICK_IN_RANGES * settings->range || !std::isfinite(reach))
        return false;

    // The cells must cover the grid as well as the sources.
    std::vector<Vec3> corners;
    corners.reserve(8);
    for (int k = 0; k < 8; k++)
        corners.push_back(grid.origin + Vec3(extent[0] * (k & 1), extent[1] * (k >> 1 & 1), extent[2] * (k >> 2)));
    const Input probed = input.withProbes(corners);
    values.fit<char>(grid.getNumPoints() * sizeOf(grid.type));
    points.gather.withOffsets(probed, true, false, [&] { points.placeInCells(probed, 0, reach, true, 0); });
    const std::string defines = points.getDefines() + measureDefines + defineOutputType(grid.type) +
                                defineIf(true, "BRICK_HEIGHT", std::to_string(height));
    points.launchSubwarps({"bricks.cc", "sumBricks", defines}, numBricks, device.getLaneBits(),
                          Arguments(reach * reach, getMeasureArguments(wide), points.layouts, bricks, values));
    return true;
}

} // namespace DensityPlugin
