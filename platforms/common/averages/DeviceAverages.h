#pragma once

#include "density/DensityKernel.h"
#include "density/DensitySums.h"

namespace DensityPlugin {

/** A density's running averages on the device. See averages.cc. */
class DeviceAverages {
public:
    DeviceAverages(Device& device, DensitySums& sums) : device(device), sums(sums) {}

    /** As in CalcDensityKernel. */
    void addSample(const Input& input, const Averaging& averaging, bool isFirst);
    std::vector<SampleSums> getSums();
    void setSums(const std::vector<SampleSums>& values);

private:
    Device& device;
    DensitySums& sums;
    Buffer sampleSums{device}, badAtom{device};
};

} // namespace DensityPlugin
