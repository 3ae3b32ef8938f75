// A map is the density at each of the grid's points.

#include "host/grid/HostGridKernel.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

namespace {
const KernelRegistration<HostGridKernel> gridRegistration;
}

} // namespace DensityPlugin
