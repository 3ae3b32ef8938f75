#pragma once

#include "Raster.h"
#include "pairs/PairSearch.h"

namespace DensityPlugin {

/** Takes the Census of the one system that was gathered last. It waits for the device twice. See census.cc. */
class DeviceCensus {
public:
    DeviceCensus(Device& device, PairSearch& points) : device(device), points(points) {}

    /** With `mayFail`, a position that is not finite fails here, before any pairs are summed. */
    Census take(const Input& input, int64_t system, bool mayFail);

private:
    Census findBounds(const Input& input, int64_t system, bool mayFail);

    Device& device;
    PairSearch& points;
    Buffer counts{device}, parts{device, Buffer::Kind::Mapped};
};

} // namespace DensityPlugin
