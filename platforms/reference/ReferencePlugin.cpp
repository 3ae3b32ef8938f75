// The Reference platform: each definition as a plain loop over all pairs, in double precision.

#include "contexts/ContextHooks.h"
#include "host/HostSamplesKernel.h"
#include "openmm/reference/ReferenceKernelFactory.h"

namespace {
const DensityPlugin::ContextHooks<OpenMM::ReferenceKernelFactory> hooks;
const DensityPlugin::KernelRegistration<DensityPlugin::HostSamplesKernel> samples;
} // namespace

DENSITY_PLUGIN_ENTRY void registerPlatforms() {}

// Only the platform of this name: the CPU platform derives from it, but has kernels of its own.
DENSITY_PLUGIN_ENTRY void registerKernelFactories() {
    DensityPlugin::registerKernels("Reference", DensityPlugin::getOwnKernels());
}
