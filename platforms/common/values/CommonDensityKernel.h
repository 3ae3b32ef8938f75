#pragma once

#include "averages/DeviceAverages.h"
#include "bias/DeviceBias.h"
#include "points/RepeatedKernels.h"
#include "runtime/DeviceKernel.h"

namespace DensityPlugin {

class CommonDensityKernel : public DeviceKernel<CalcDensityKernel> {
public:
    using DeviceKernel::DeviceKernel;
    ~CommonDensityKernel() override { waitForStartedValues(); }
    CommonDensityKernel(const CommonDensityKernel&) = delete;
    CommonDensityKernel& operator=(const CommonDensityKernel&) = delete;

    void configure(std::shared_ptr<const DensitySettings> settings) override;
    void computeValues(const Input& input, Results& results) override;
    std::shared_future<std::vector<double>> startValues(const Input& input) override;
    void addSample(const Input& input, const Averaging& averaging, bool isFirst) override;
    std::vector<SampleSums> getSampleSums() override;
    void setSampleSums(const std::vector<SampleSums>& values) override;
    void setBias(std::shared_ptr<const Bias> definition) override;
    double addBias(const Input& input, const BiasRequest& request) override;

private:
    /** The values of one system, which last until the next call. */
    const double* computeMapped(const Input& input);
    /** Queues the last kernel of the batch that was summed. */
    void writeValues(Memory& values, int64_t firstValue, int slot);
    /** Afterwards the future no longer depends on this kernel. */
    void waitForStartedValues();

    DensitySums sums{*device};
    DeviceAverages averages{*device, sums};
    RepeatedKernels mappingKernels{*device, sums.points.gather};
    std::optional<DeviceBias> bias;
    std::array<Buffer, NUM_SLOTS> mappedValues = makeMappedBuffers(*device);
    std::shared_future<std::vector<double>> startedValues;
    Buffer largeResult{*device};
};

} // namespace DensityPlugin
