// The Reference platform: each definition as a plain loop over all pairs, in double precision.

#include "support/KernelRegistry.h"

DENSITY_PLUGIN_ENTRY void registerPlatforms() {}

// Only the platform of this name: the CPU platform derives from it, but has kernels of its own.
DENSITY_PLUGIN_ENTRY void registerKernelFactories() {
    DensityPlugin::registerKernels("Reference", DensityPlugin::getOwnKernels());
}
