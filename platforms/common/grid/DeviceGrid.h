#pragma once

#include "density/DensitySums.h"
#include "grid/GridKernel.h"

namespace DensityPlugin {

/** Writes a density's map into device memory: by bricks where they suit it, and otherwise as separate points. */
class DeviceGrid {
public:
    explicit DeviceGrid(Device& device) : device(device) {}

    /** The settings have no particles. */
    void configure(std::shared_ptr<const DensitySettings> newSettings);
    /** Writes the map of a single frame from element `first` on. It waits for the kernels, and checks the positions. */
    void compute(const Input& frame, const Grid& grid, Memory& values, int64_t first);

private:
    void useProbes(int count);
    /** Returns false if bricks do not suit the measure, the grid or the box, or were not accurate enough. */
    bool sumBricks(const Input& frame, const Grid& grid, Memory& values, int64_t first);
    void sumPoints(const Input& frame, const Grid& grid, Memory& values, int64_t first);
    void finishAndCheck(const Input& frame);

    Device& device;
    std::shared_ptr<const DensitySettings> settings;
    DensitySums sums{device};
    /** See bricks.cc. */
    Buffer sizes{device};
    /** How many points `sums` is set up for. */
    std::optional<int> numProbes;
};

} // namespace DensityPlugin
