#include "density/CpuDensity.h"
#include "support/KernelRegistry.h"

using namespace DensityPlugin;

DENSITY_PLUGIN_ENTRY void registerPlatforms() {}

DENSITY_PLUGIN_ENTRY void registerKernelFactories() {
    registerKernels("CPU", makeKernel<CpuDensityKernel, CpuNeighborsKernel, CpuPackedKernel, CpuSearchKernel,
                                      const OpenMM::Platform&, OpenMM::ContextImpl&>);
}
