#pragma once

#include "Buffer.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

/** The Device of a Context. Each GPU platform's plugin defines this. */
std::shared_ptr<Device> openDevice(OpenMM::ContextImpl& context);

/** The base of a kernel that runs on every GPU platform. */
template <class Interface>
class DeviceKernel : public Interface {
public:
    DeviceKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : Interface(platform), device(openDevice(context)) {}

protected:
    std::shared_ptr<Device> device;
};

/** Takes a Device and makes it current, once the thread that OpenMM uses for several GPUs has finished with it. */
class DeviceScope {
public:
    explicit DeviceScope(Device& device) : selector(settle(device.getContext())), lock(device.mutex) {}

private:
    static OpenMM::ComputeContext& settle(OpenMM::ComputeContext& context) {
        if (context.getNumContexts() > 1 && !context.getWorkThread().isCurrentThread())
            context.getWorkThread().flush();
        return context;
    }

    OpenMM::ContextSelector selector;
    std::lock_guard<std::recursive_mutex> lock;
};

} // namespace DensityPlugin
