#pragma once

#include "openmm/KernelImpl.h"
#include "openmm/Platform.h"
#include <map>

/** Marks the entry points that OpenMM looks for in a plugin library. */
#define DENSITY_PLUGIN_ENTRY extern "C" __attribute__((visibility("default")))

namespace DensityPlugin {

/** Makes a platform's kernel. */
using KernelMaker = OpenMM::KernelImpl* (*)(const OpenMM::Platform& platform, OpenMM::ContextImpl& context);
using KernelTable = std::map<std::string, KernelMaker>;

/** The kernels of the plugin library that calls this, by name. Each library has a table of its own. */
__attribute__((visibility("hidden"))) inline KernelTable& getOwnKernels() {
    static KernelTable table;
    return table;
}

/** A constant of this type, beside a kernel's code, puts it in its library's table. */
template <class Kernel>
struct KernelRegistration {
    KernelRegistration() {
        getOwnKernels()[Kernel::Name()] = [](const OpenMM::Platform& platform,
                                             OpenMM::ContextImpl& context) -> OpenMM::KernelImpl* {
            return new Kernel(platform, context);
        };
    }
};

/** Tells whether a platform is as fast on this machine as it claims to be. */
using SpeedCheck = bool (*)(const OpenMM::Platform& platform);

/** Gives the kernels to the platform of this name, if OpenMM has it. */
void registerKernels(const std::string& platformName, const KernelTable& kernels, SpeedCheck isFast = nullptr);
/** The platforms that were given kernels, fastest first by their own claim. */
std::vector<OpenMM::Platform*> listPlatforms();
/** Whether a platform may be chosen for a caller who names none. */
bool isWorthChoosing(const OpenMM::Platform& platform);

} // namespace DensityPlugin
