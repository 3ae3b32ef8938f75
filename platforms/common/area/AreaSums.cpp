#include "AreaSums.h"
#include "area/ExactAreas.h"

namespace DensityPlugin {

void AreaSums::configure(const DensitySettings& settings) {
    std::vector<float> rounded;
    for (const Vec3& u : settings.spherePoints)
        rounded.insert(rounded.end(),
                       {static_cast<float>(u[0]), static_cast<float>(u[1]), static_cast<float>(u[2]), 0});
    directions.assign(rounded);
    exactDirections.assign(settings.spherePoints);
    radii.assign(settings.coefficients);
}

void AreaSums::requireBoxes(const DensitySettings& settings, const Input& input, int64_t firstSystem, int numSystems) {
    if (input.hasDeviceBoxes())
        return;
    for (int k = 0; k < (input.hasManyLattices() ? numSystems : 1); k++)
        requireFewImages(settings, input.getLattice(firstSystem + k));
}

void AreaSums::launch(const DensitySettings& settings, PairSearch& points, Buffer& areas) {
    // The kernel counts images with a margin, so its limit is wider than the host's.
    points.launchSubwarps({"areas.cc", "findAreas", points.getDefines()}, points.getNumRows(), device.getLaneBits(),
                          Arguments(radii, settings.range, 4 * MOST_AREA_IMAGES, directions, exactDirections,
                                    static_cast<int>(settings.spherePoints.size()), settings.getAreaPerPoint(), areas));
}

} // namespace DensityPlugin
