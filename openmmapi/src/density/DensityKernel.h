#pragma once

#include "DensitySettings.h"
#include "bias/Bias.h"
#include "geometry/Input.h"
#include "openmm/KernelImpl.h"
#include <future>

namespace DensityPlugin {

/** What running averages accumulate for one particle. Sums about the first sample keep the variance accurate. */
struct SampleSums {
    double origin, sum, sumOfSquares, movingAverage;
};

/** What is wanted from one evaluation of a bias. */
struct BiasRequest {
    bool forces;
    bool energy;
    /** Whether an integrator is asking, in which case the host must not wait for the device. */
    bool withinStep;
};

class CalcDensityKernel : public OpenMM::KernelImpl {
public:
    static std::string Name() { return "DensityPluginCalcDensity"; }
    explicit CalcDensityKernel(const OpenMM::Platform& platform) : KernelImpl(Name(), platform) {}

    virtual void configure(std::shared_ptr<const DensitySettings> settings) = 0;
    /** Gives "values": float64, of input.stackShape({particles}). */
    virtual void computeValues(const Input& input, Results& results) = 0;
    /** See DensityForce::startValues. By default they are computed at once. */
    virtual std::shared_future<std::vector<double>> startValues(const Input& input) {
        std::vector<double> values;
        computeValues(input, VectorResults().bind("values", values));
        std::promise<std::vector<double>> promise;
        promise.set_value(std::move(values));
        return promise.get_future();
    }

    /** Adds the values of a live input to the sums, or starts them afresh. It does not wait for the device. */
    virtual void addSample(const Input& input, const Averaging& averaging, bool isFirst) = 0;
    /** The sums of each particle, after at least one sample. */
    virtual std::vector<SampleSums> getSampleSums() = 0;
    /** Goes on from sums that getSampleSums() gave for the same settings. */
    virtual void setSampleSums(const std::vector<SampleSums>& sums) = 0;

    /** First called while the Context is created, after configure(). Later calls change only values of parameters. */
    virtual void setBias(std::shared_ptr<const Bias> bias) = 0;
    /** Adds the bias to the Context's forces. Returns the energy, or 0 if it is added on the device. */
    virtual double addBias(const Input& input, const BiasRequest& request) = 0;
};

} // namespace DensityPlugin
