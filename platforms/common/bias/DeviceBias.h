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
    DeviceBias(Device& device, DensitySums& sums, const Bias& bias, bool periodic);

    void setParameters(const Bias& bias, bool periodic);
    void begin(const Input& input, const BiasRequest& request);

private:
    class EndOfEvaluation;

    void end();
    void addEnergies();

    Device& device;
    DensitySums& sums;
    std::string defines;
    std::vector<std::string> derivatives;
    /** The atoms that an enclosing Context must wrap as one molecule, if this is an inner Context. */
    std::optional<std::vector<int>> keptTogether;
    Buffer parameters{device}, weights{device}, energies{device}, forceSums{device};
    Buffer failure{device, Buffer::Kind::Mapped};
    /** What begin() was asked for, and OpenMM's count of evaluations at the time. */
    std::optional<BiasRequest> pending;
    int evaluation = 0;
};

} // namespace DensityPlugin
