#pragma once

#include "density/DensityKernel.h"
#include "density/DensitySums.h"

namespace DensityPlugin {

class SharedBiases;

/** The kernels of one bias. SharedBiases decides when they run. */
class DeviceBias {
public:
    /** Must be made while the Context is, and live as long as the Context evaluates forces. */
    DeviceBias(Device& device, DensitySums& sums, const Bias& bias);
    ~DeviceBias();
    DeviceBias(const DeviceBias&) = delete;
    DeviceBias& operator=(const DeviceBias&) = delete;

    /** The first call must follow at once, and one must follow each change of `sums`. The function keeps its form. */
    void configure(std::shared_ptr<const Bias> newBias);
    void begin(const Input& input, const BiasRequest& request);

    bool isPeriodic() const { return definition->isPeriodic; }
    void followGlobals(const Input& input);
    /** Queues the chain from gather to the forces, which it adds to the sums of forceSums.cc. */
    void queueKernels(const Input& input, bool withForces, Buffer& forceSums);
    /** Adds the derivatives that the chain found to OpenMM's, and if asked the energy. */
    void addEnergies(bool withEnergy);

    DensitySums& sums;

private:
    void queueTotal(Buffer& forceSums);
    /** Whether the values themselves may depend on the parameters whose derivatives are wanted. */
    bool hasSlopes() const { return sums.getSettings().program && !derivatives.empty(); }

    Device& device;
    std::shared_ptr<SharedBiases> shared;
    std::shared_ptr<const Bias> definition;
    std::string defines, totalDefines;
    std::vector<std::string> derivatives;
    DeviceOperands operands{device};
    Buffer weights{device};
    /** The energy, then each derivative: by row, and of the total's function. `slopes` are a formula's, by atom. */
    Buffer energies{device}, ofTotal{device}, slopes{device};
    Buffer parts{device};
};

} // namespace DensityPlugin
