#include "density/CommonDensityKernel.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

OpenMM::KernelImpl* makeCommonKernel(const std::string& name, const OpenMM::Platform& platform,
                                     std::shared_ptr<Device> device) {
    return makeKernel<CommonDensityKernel, CommonNeighborsKernel, CommonPackedKernel, CommonSearchKernel>(
        name, platform, std::move(device));
}

} // namespace DensityPlugin
