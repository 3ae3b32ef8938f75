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
    /** How far the cells must reach. A few spheres that are much larger than the rest do not count. */
    double getReach() const { return 2 * largestOrdinary; }
    /** Writes the area of each row of a batch that is in its cells. */
    void launch(const DensitySettings& settings, PairSearch& points, int64_t firstSystem, Buffer& areas);

private:
    /** Lists the batch's large rows, and the large sources of each of its systems. Returns the number of those rows. */
    int listLargeSpheres(const DensitySettings& settings, const PairSearch& points, int64_t firstSystem);

    Device& device;
    double largestOrdinary = 0;
    Buffer radii{device}, directions{device}, exactDirections{device}, counts{device};
    Table<int> largeRows{device}, largeSources{device}, largeStarts{device};
};

} // namespace DensityPlugin
