#include "ReferenceKernels.h"
#include "support/KernelRegistry.h"

using namespace DensityPlugin;

DENSITY_PLUGIN_ENTRY void registerPlatforms() {}

// Only the platform of this name: the CPU platform derives from it, but has kernels of its own.
DENSITY_PLUGIN_ENTRY void registerKernelFactories() {
    registerKernels("Reference", makeKernel<ReferenceDensityKernel, ReferenceNeighborsKernel, ReferencePackedKernel,
                                            ReferenceSearchKernel, const OpenMM::Platform&, OpenMM::ContextImpl&>);
}
