#pragma once

#include "density/DensitySettings.h"
#include "pairs/PairSearch.h"

namespace DensityPlugin {

/** The path of a density whose values are accessible areas. See areas.cc. */
class AreaSums {
public:
    explicit AreaSums(Device& device) : device(device) {}

    void configure(const DensitySettings& settings);
    /** Fails if a box that the host knows is too small for the spheres. */
    static void requireBoxes(const DensitySettings& settings, const Input& input, int64_t firstSystem, int numSystems);
    /** Writes the area of each row of a batch that is in its cells. */
    void launch(const DensitySettings& settings, PairSearch& points, Buffer& areas);

private:
    Device& device;
    Buffer radii{device}, directions{device}, exactDirections{device};
};

} // namespace DensityPlugin
