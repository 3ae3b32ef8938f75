#include "MeshPath.h"
#include "pairs/Tiles.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** On an H100. Other GPUs are slower at all of it much alike. */
constexpr MeshCosts GPU_COSTS = {1.7e5, 0.4, 0.5, 0.24, 0.009, 0.03};
/** OpenCL has VkFFT, which rounds more than cuFFT does, and on a line of atoms more than the bound allows. */
constexpr double ROUNDING_OF_VKFFT = 2e-7;
constexpr int LONGEST_AXIS_OF_VKFFT = 512;
constexpr double LONGEST_ROD_OF_VKFFT = 8;
/** In a system this many times as long as a cube that could hold it, float coordinates may miss the error bound. */
constexpr double SCATTERING = 4;

/** Whether the points are this many times as long as they are wide. */
bool isRod(const Census& census, double ratio) {
    std::array<double, 3> edges = {census.extents[0], census.extents[1], census.extents[2]};
    std::sort(edges.begin(), edges.end());
    return edges[2] > ratio * edges[1];
}
/** A pair from the cells costs as much as this many of the tiles. */
constexpr double TILE_PAIRS_PER_NEAR_PAIR = 16;

/** Enough cells as wide as the cutoff to cover a mesh. */
int countCoveringCells(const Mesh& mesh) {
    double count = 1;
    for (const int numNodes : mesh.shape)
        count *= 1.01 * (2 + numNodes / mesh.far.reach);
    return static_cast<int>(count);
}

} // namespace

MeshPath::System::System(Device& device, MeshSettings newSettings)
    : settings(std::move(newSettings)), ownSources(device), sourcesByKey(device) {
    ownSources.assign(std::exchange(settings.ownSources, {}));
    sourcesByKey.assign(std::exchange(settings.sourcesByKey, {}));
}

MeshPath::System& MeshPath::getSystem(const DensitySettings& settings, int64_t system) {
    const std::optional<SystemPoints>& ragged = points.getSystems();
    const int64_t key = ragged ? system : 0;
    if (const auto known = systems.find(key); known != systems.end())
        return known->second;
    const auto select = [&](const std::vector<int>& atoms, const std::vector<int>& starts) {
        return std::vector<int>(atoms.begin() + starts[system], atoms.begin() + starts[system + 1]);
    };
    MeshSettings made = ragged ? MeshSettings(settings, select(ragged->particles, ragged->firstParticles),
                                              select(ragged->sources, ragged->firstSources))
                               : MeshSettings(settings, settings.points.particles, settings.points.sources);
    return systems.try_emplace(key, device, std::move(made)).first->second;
}

bool MeshPath::maySuit(const DensitySettings& settings, const Input& input, int64_t system, double directCost) const {
    return mayMeshPay(points.countRows(system), points.countSources(system), GPU_COSTS, directCost) &&
           MeshSettings::allowsMesh(settings) && !input.isPeriodic(system) &&
           !device.getContext().getUseDoublePrecision();
}

bool MeshPath::sum(const DensitySettings& settings, const Input& input, int64_t system, double directCost,
                   Buffer& weights, int slot, bool mayWait, RowSums& rowSums) {
    System& tables = getSystem(settings, system);
    const Census crowding = census.take(input, system, mayWait);
    isScattered = !crowding.isDegenerate() && std::sqrt(crowding.extents.dot(crowding.extents)) >
                                                  SCATTERING * crowding.findSmallestCube(points.countSources(system));
    MeshCosts costs = GPU_COSTS;
    if (device.getLanes() == 1) {
        if (isRod(crowding, LONGEST_ROD_OF_VKFFT))
            return false;
        costs.rounding = ROUNDING_OF_VKFFT;
        costs.longestAxis = LONGEST_AXIS_OF_VKFFT;
    }
    const std::optional<Mesh> mesh = chooseMesh(tables.settings, crowding, costs, directCost);
    if (!mesh)
        return false;

    // OpenMM's FFT runs on OpenMM's own stream.
    device.stayInLine();
    const int64_t numNodes = mesh->getNumNodes();
    points.placeInCells(input, system, 1, mesh->getCutoff(), CellOrder::Fixed, slot,
                        {&nodes.fit<int64_t>(numNodes), numNodes * int64_t{sizeof(int64_t)}},
                        countCoveringCells(*mesh));
    rowSums.reserveValues(points.getNumRows());

    const std::string defines =
        defineIf(true, "POWER", std::to_string(mesh->far.power)) + defineIf(settings.isWeighted, "IS_WEIGHTED");
    const Raster raster = makeRaster(mesh->origin, mesh->step, mesh->shape, points.spans[0].firstPosition);
    FarPolynomial polynomial{};
    std::copy(mesh->far.coefficients.begin(), mesh->far.coefficients.end(), polynomial.coefficients);
    const double inverseCutoff = 1 / mesh->getCutoff();
    const int numRows = points.getNumRows();
    const int numSources = points.countSources(system);

    const int64_t numSpreaders = int64_t{numSources} * (device.getLanes() > 1 ? 1 : SPLINE_ORDER);
    device.launch({"spread.cc", "spreadSources", defines}, numSpreaders, TILE_BLOCK, points.gather.positions,
                  points.sorted, numSources, weights, raster, nodes);
    const double workPerRow = TILE_PAIRS_PER_NEAR_PAIR * estimateNearPairs(crowding, mesh->getCutoff()) / numRows;
    const auto perSlice = static_cast<int64_t>(static_cast<double>(device.getPairsPerLaunch(false)) / (workPerRow + 1));
    launchInSlices(device, numRows, perSlice + 1, mayWait, [&](int64_t first, int64_t end) {
        points.launchSubwarps({"nearValues.cc", "sumNearParts", points.getDefines() + defines}, end - first,
                              points.chooseSubwarpBits(numRows),
                              Arguments(weights, polynomial, inverseCutoff, points.layouts, static_cast<int>(first),
                                        static_cast<int>(end - first), rowSums.sums));
    });
    const Convolution::Result far = convolution.run(*mesh, raster, nodes);
    device.launch({"farValues.cc", "addFarParts", defines}, numRows, TILE_BLOCK, points.gather.positions, points.points,
                  points.order, points.hasOneSet(), numRows, weights, far.doubled, raster, polynomial, inverseCutoff,
                  tables.ownSources, tables.sourcesByKey, tables.settings.sumOfWeights, far.gain, far.mean,
                  mesh->getScale(), mesh->getShift(settings), rowSums.sums);
    return true;
}

} // namespace DensityPlugin
