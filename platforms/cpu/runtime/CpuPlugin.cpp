#include "support/KernelRegistry.h"

DENSITY_PLUGIN_ENTRY void registerPlatforms() {}

DENSITY_PLUGIN_ENTRY void registerKernelFactories() {
    DensityPlugin::registerKernels("CPU", DensityPlugin::getOwnKernels());
}
