#include "contexts/ContextHooks.h"
#include "host/HostSamplesKernel.h"
#include "openmm/cpu/CpuKernelFactory.h"
#include "openmm/reference/ReferenceKernelFactory.h"

namespace {
const DensityPlugin::ContextHooks<OpenMM::CpuKernelFactory, DensityPlugin::noteNothing, OpenMM::ReferenceKernelFactory>
    hooks;
const DensityPlugin::KernelRegistration<DensityPlugin::HostSamplesKernel> samples;
} // namespace

DENSITY_PLUGIN_ENTRY void registerPlatforms() {}

DENSITY_PLUGIN_ENTRY void registerKernelFactories() {
    DensityPlugin::registerKernels("CPU", DensityPlugin::getOwnKernels());
}
