#pragma once

#include "HostGather.h"
#include "HostSteps.h"
#include "density/DensityKernel.h"

namespace DensityPlugin {

class HostDensityKernel : public CalcDensityKernel {
public:
    HostDensityKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcDensityKernel(platform), context(context), gatherer(context) {}

    void configure(std::shared_ptr<const DensitySettings> newSettings) override;
    void computeValues(const Input& input, Results& results) override;
    void addSample(const Input& input, const Averaging& averaging, bool isFirst) override;
    std::vector<SampleSums> getSampleSums() override { return sums; }
    void setSampleSums(const std::vector<SampleSums>& values) override { sums = values; }
    void setBias(std::shared_ptr<const Bias> newBias) override { bias = std::move(newBias); }
    double addBias(const Input& input, const BiasRequest& request) override;

protected:
    /** What evaluate() takes a formula's steps with. */
    virtual HostSteps& getSteps() = 0;
    /** Writes the value of each particle. */
    virtual void evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) = 0;
    /** Writes the values of every frame. */
    virtual void evaluateFrames(const Input& input, double* values) = 0;
    /** For particle k and each of its sources, adds weights[k] * slope * (x_j - x_i) to i's force, and the opposite to
     * j's. */
    virtual void addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice,
                               const std::vector<double>& weights, std::vector<Vec3>& forces) = 0;

    OpenMM::ContextImpl& context;
    HostGather gatherer;
    std::shared_ptr<const DensitySettings> settings;
    /** Those of a formula, for the present query. */
    std::vector<double> uniforms;

private:
    void followGlobals(const Input& input);
    /** Adds the forces of the frame that was evaluated last, and what a formula adds to the derivatives. */
    void addGradient(const Lattice& lattice, const std::vector<double>& densities, std::vector<double>& weights,
                     bool withForces, std::vector<double>& derivatives);

    std::vector<Vec3> framePositions;
    std::vector<SampleSums> sums;
    std::shared_ptr<const Bias> bias;
};

} // namespace DensityPlugin
