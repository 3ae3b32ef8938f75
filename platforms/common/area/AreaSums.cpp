#include "AreaSums.h"
#include "area/ExactAreas.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** What an atom of a liquid takes for each large sphere, and what a point of one takes, as parts of the atom's time. */
constexpr double LIST_COST = 0.01, POINT_COST = 0.3;
/** Large spheres are set apart only if that seems this many times as quick. */
constexpr double LEAST_GAIN = 2;
/** Rounding may move a large sphere's rims by 1e-7 of its radius, and the cells must reach far beyond that. */
constexpr double LEAST_ORDINARY_PART = 1e-5;
/** The points of the large spheres are shared out among about this many warps. */
constexpr int LARGE_WARPS = 1 << 14;

/** The radius above which spheres are best left out of the cells. The median one is taken to be in a liquid. */
double chooseLargestOrdinary(const DensitySettings& settings) {
    const double largest = settings.range / 2;
    std::vector<double> radii;
    for (const int atom : settings.points.listUsedAtoms())
        if (settings.coefficients[atom] > 0)
            radii.push_back(settings.coefficients[atom]);
    if (radii.empty())
        return largest;
    const auto median = radii.begin() + static_cast<ptrdiff_t>((radii.size() - 1) / 2);
    std::nth_element(radii.begin(), median, radii.end());
    const auto estimateCost = [&](double ordinary, double numLarge) {
        const double walk = std::pow(ordinary / *median, 3) + LIST_COST * numLarge;
        const auto numPoints = static_cast<double>(settings.spherePoints.size());
        return walk * (static_cast<double>(radii.size()) + POINT_COST * numLarge * numPoints);
    };
    double best = largest;
    double leastCost = estimateCost(largest, 0) / LEAST_GAIN;
    if (estimateCost(*median, 0) >= leastCost)
        return largest;
    std::sort(median, radii.end());
    for (auto last = median; last != radii.end(); ++last)
        if (const double cost = estimateCost(*last, static_cast<double>(radii.end() - last - 1)); cost < leastCost) {
            leastCost = cost;
            best = *last;
        }
    return std::max({best, LEAST_ORDINARY_PART * largest, Limits::smallestLength / 2});
}

} // namespace

void AreaSums::configure(const DensitySettings& settings) {
    std::vector<float> rounded;
    for (const Vec3& u : settings.spherePoints)
        rounded.insert(rounded.end(),
                       {static_cast<float>(u[0]), static_cast<float>(u[1]), static_cast<float>(u[2]), 0});
    directions.assign(rounded);
    exactDirections.assign(settings.spherePoints);
    radii.assign(settings.coefficients);
    largestOrdinary = chooseLargestOrdinary(settings);
}

void AreaSums::requireBoxes(const DensitySettings& settings, const Input& input, int64_t firstSystem, int numSystems) {
    if (input.hasDeviceBoxes())
        return;
    for (int k = 0; k < (input.hasManyLattices() ? numSystems : 1); k++)
        requireFewImages(settings, input.getLattice(firstSystem + k));
}

int AreaSums::listLargeSpheres(const DensitySettings& settings, const PairSearch& points, int64_t firstSystem) {
    const std::optional<SystemPoints>& ragged = points.getSystems();
    const auto isLarge = [&](int atom) { return settings.coefficients[atom] > largestOrdinary; };
    std::vector<int> rows, sources, starts = {0};
    for (int k = 0; k < points.getNumSystems(); k++) {
        const SystemSpan& span = points.spans[k];
        const int* particles = ragged ? ragged->particles.data() + ragged->firstParticles[firstSystem + k]
                                      : settings.points.particles.data();
        const int* own =
            ragged ? ragged->sources.data() + ragged->firstSources[firstSystem + k] : settings.points.sources.data();
        for (int row = 0; row < span.numRows; row++)
            if (isLarge(particles[row]))
                rows.push_back(span.firstRow + row);
        std::copy_if(own, own + span.numSources, std::back_inserter(sources), isLarge);
        starts.push_back(static_cast<int>(sources.size()));
    }
    const auto numRows = static_cast<int>(rows.size());
    largeRows.update(std::move(rows));
    largeSources.update(std::move(sources));
    largeStarts.update(std::move(starts));
    return numRows;
}

void AreaSums::launch(const DensitySettings& settings, PairSearch& points, int64_t firstSystem, Buffer& areas) {
    const bool hasLarge = getReach() < settings.range;
    const int numLargeRows = hasLarge ? listLargeSpheres(settings, points, firstSystem) : 0;
    const auto numPoints = static_cast<int>(settings.spherePoints.size());
    const std::string defines = points.getDefines() + defineIf(hasLarge, "HAS_LARGE");
    // The kernels count images with a margin, so their limit is wider than the host's.
    const Arguments spheres(radii, settings.range, largestOrdinary, 4 * MOST_AREA_IMAGES, largeSources, largeStarts);
    points.launchSubwarps(
        {"areas.cc", "findAreas", defines}, points.getNumRows(), device.getLaneBits(),
        Arguments(spheres, directions, exactDirections, numPoints, settings.getAreaPerPoint(), areas));
    if (numLargeRows == 0)
        return;
    const int numPieces = std::clamp(LARGE_WARPS / numLargeRows, 1, numPoints);
    const int64_t numWarps = int64_t{numLargeRows} * numPieces;
    points.launchSubwarps({"areas.cc", "countLargePoints", defines}, numWarps, device.getLaneBits(),
                          Arguments(spheres, points.layouts, exactDirections, numPoints, largeRows, numLargeRows,
                                    numPieces, counts.fit<int>(numWarps)));
    device.launch({"areas.cc", "findLargeAreas", defines}, int64_t{numLargeRows} * device.getLanes(), TILE_BLOCK,
                  points.points, radii, largeRows, numLargeRows, numPieces, counts, settings.getAreaPerPoint(), areas);
}

} // namespace DensityPlugin
