#include "contexts/ContextHooks.h"
#include "openmm/opencl/OpenCLKernelFactory.h"
#include "openmm/opencl/OpenCLPlatform.h"
#include "points/LinkedContexts.h"

namespace DensityPlugin {

namespace {

/** An inner Context has the command queue of the one around it. */
void noteOpenCLContext(OpenMM::ContextImpl& context) {
    auto* data = static_cast<OpenMM::OpenCLPlatform::PlatformData*>(context.getPlatformData());
    auto& compute = *reinterpret_cast<OpenMM::ComputeContext*>(data->contexts[0]); // Its only base.
    noteConnection(compute, compute.getCurrentQueue().get());
}

const ContextHooks<OpenMM::OpenCLKernelFactory, noteOpenCLContext> hooks;

} // namespace

} // namespace DensityPlugin
