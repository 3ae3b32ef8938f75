#pragma once

#include "density/DensityKernel.h"
#include "density/DensitySums.h"

namespace DensityPlugin {

/**
 * A bias on the device. Its kernels run beside the other Forces' and fill buffers of their own, which are added to
 * OpenMM's at the end of the evaluation.
 */
class DeviceBias {
public:
    /** Must be made while the Context is, and live as long as the Context evaluates forces. */
    DeviceBias(Device& device, DensitySums& sums, const Bias& bias);

    void setParameters(const Bias& bias);
    void begin(const Input& input, const BiasRequest& request);

private:
    class EndOfEvaluation;

    /** Returns what to add to the energy on the host. */
    double end();
    void addEnergies();

    Device& device;
    DensitySums& sums;
    std::string defines;
    std::vector<std::string> derivatives;
    Buffer parameters{device}, weights{device}, energies{device}, forceSums{device};
    Buffer failure{device, Buffer::Kind::Mapped};
    /** What begin() was asked for, and OpenMM's count of evaluations at the time. */
    std::optional<BiasRequest> pending;
    int evaluation = 0;
    bool isForMinimizer = false;
};

} // namespace DensityPlugin
