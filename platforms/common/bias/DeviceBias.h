#pragma once

#include "density/DensityKernel.h"
#include "density/DensitySums.h"
#include "points/RepeatedKernels.h"

namespace DensityPlugin {

/**
 * A bias on the device. Its kernels run beside the other Forces' and fill buffers of their own, which are added to
 * OpenMM's at the end of the evaluation.
 *
 * OpenMM calls a Force only after it has queued its own neighbor search, too late for this chain of short kernels to
 * end with the others. So wherever the chain can be repeated as it was, it starts before that search.
 */
class DeviceBias {
public:
    /** Must be made while the Context is, and live as long as the Context evaluates forces. */
    DeviceBias(Device& device, DensitySums& sums, const Bias& bias);

    /** The first call must follow at once. Later ones change only the values of parameters and tables. */
    void configure(std::shared_ptr<const Bias> newBias);
    void begin(const Input& input, const BiasRequest& request);

private:
    class StartOfEvaluation;
    class EndOfEvaluation;

    /** Repeats the kernels, if the last evaluation that called begin() was like this one. */
    void startEarly(bool withForces, int groups);
    void followGlobals(const Input& input);
    void queueKernels(const Input& input, bool withForces);
    void queueTotal();
    /** Whether the values themselves may depend on the parameters whose derivatives are wanted. */
    bool hasSlopes() const { return sums.getSettings().program && !derivatives.empty(); }
    /** Returns what to add to the energy on the host. */
    double end();
    void addEnergies();

    Device& device;
    DensitySums& sums;
    std::shared_ptr<const Bias> definition;
    std::string defines, totalDefines;
    std::vector<std::string> derivatives;
    DeviceOperands operands{device};
    Buffer weights{device}, forceSums{device};
    /** The energy and then each derivative: by row, and of the total's own function. `slopes` are a formula's, by atom.
     */
    Buffer energies{device}, ofTotal{device}, slopes{device};
    Buffer parts{device};
    Buffer failure{device, Buffer::Kind::Mapped};
    RepeatedKernels chain{device, sums.points.gather};
    /** What the chain was last queued for. */
    std::optional<Input> chainInput;
    bool chainHasForces = false;
    int chainGroups = 0;
    /** Of the present evaluation. */
    int presentGroups = 0;
    bool hasStartedEarly = false;
    /** What begin() was asked for, and OpenMM's count of evaluations at the time. */
    std::optional<BiasRequest> pending;
    int evaluation = 0;
    bool isForMinimizer = false;
};

} // namespace DensityPlugin
