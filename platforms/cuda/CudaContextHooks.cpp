#include "contexts/ContextHooks.h"
#include "openmm/cuda/CudaContext.h"
#include "openmm/cuda/CudaKernelFactory.h"
#include "points/LinkedContexts.h"

namespace DensityPlugin {

namespace {

/** An inner Context has the CUDA context of the one around it. */
void noteCudaContext(OpenMM::ContextImpl& context) {
    OpenMM::CudaContext& cuda =
        *static_cast<OpenMM::CudaPlatform::PlatformData*>(context.getPlatformData())->contexts[0];
    noteConnection(cuda, cuda.getContext());
}

const ContextHooks<OpenMM::CudaKernelFactory, noteCudaContext> hooks;

} // namespace

} // namespace DensityPlugin
