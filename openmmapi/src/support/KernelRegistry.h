#pragma once

#include "density/DensityKernel.h"
#include "openmm/KernelFactory.h"
#include "openmm/Platform.h"

/** Marks the entry points that OpenMM looks for in a plugin library. */
#define DENSITY_PLUGIN_ENTRY extern "C" __attribute__((visibility("default")))

namespace DensityPlugin {

/** Makes a platform's kernel of a given name. */
using KernelMaker = OpenMM::KernelImpl* (*)(const std::string& name, const OpenMM::Platform& platform,
                                            OpenMM::ContextImpl& context);

/** Gives the platform of this name, if OpenMM has it, all of the plugin's kernels. */
void registerKernels(const std::string& platformName, KernelMaker make);

/** Makes whichever of the four kernels has the name. */
template <class Density, class Neighbors, class Packed, class Search, class... Arguments>
OpenMM::KernelImpl* makeKernel(const std::string& name, Arguments&&... arguments) {
    if (name == CalcDensityKernel::Name())
        return new Density(std::forward<Arguments>(arguments)...);
    if (name == CalcNeighborsKernel::Name())
        return new Neighbors(std::forward<Arguments>(arguments)...);
    if (name == CalcPackedKernel::Name())
        return new Packed(std::forward<Arguments>(arguments)...);
    return new Search(std::forward<Arguments>(arguments)...);
}

} // namespace DensityPlugin
