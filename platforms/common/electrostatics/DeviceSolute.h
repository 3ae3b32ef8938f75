#pragma once

#include "electrostatics/ElectrostaticsKernel.h"
#include "points/Gather.h"

namespace DensityPlugin {

/** One frame's solute on the device, and the maps that it makes. See dielectricMaps.cc. */
class DeviceSolute {
public:
    explicit DeviceSolute(Device& device) : device(device) {}

    void configure(const std::shared_ptr<const ElectrostaticsSettings>& newSettings);
    /** Gathers a single frame, and waits for its bounds. */
    SoluteFrame load(Gather& gather, const Input& frame);
    /** Queues the maps. `scratch` has 8 bytes for each node, and ends with the covers and then the nearnesses. */
    void paintGrid(const PlacedGrid& grid, Buffer& scratch, Buffer& edges, Buffer& screening);
    /** Queues the covers and nearnesses of points, which are three floats each. */
    void paintPoints(const Vec3& origin, Buffer& points, int numPoints, Buffer& scratch);

private:
    void paintSurface(const Arguments& targets, int numValues, Buffer& scratch);

    Device& device;
    std::shared_ptr<const ElectrostaticsSettings> settings;
    int numAtoms = 0, numFollowed = 0, numCaps = 0, capCapacity = 0;
    Buffer followed{device}, caps{device}, capCount{device}, capRanges{device}, isExposed{device};
    Buffer summary{device, Buffer::Kind::Mapped}, places{device, Buffer::Kind::Mapped};

public:
    /** Of the settings' atoms: their indices, and SoluteAtoms at their gathered positions. */
    Buffer indices{device}, atoms{device};
};

} // namespace DensityPlugin
