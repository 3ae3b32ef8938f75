#pragma once

#include "SelectionForceImpl.h"
#include "density/DensityQueries.h"

namespace DensityPlugin {

class DensityForceImpl : public SelectionForceImpl {
public:
    using SelectionForceImpl::SelectionForceImpl;

    std::map<std::string, double> getDefaultParameters() override { return defaultParameters; }
    void updateContextState(OpenMM::ContextImpl& context, bool& forcesInvalid) override;
    double calcForcesAndEnergy(OpenMM::ContextImpl& context, bool includeForces, bool includeEnergy,
                               int groups) override;

    DensityQueries& getQueries() { return *queries; }
    Averages getAverages();
    void resetAverages();
    /** Takes the sample that is due, if any, and returns how many there are. */
    int64_t countSamples();
    void restoreAverages(int64_t count, const std::vector<SampleSums>& sums);

private:
    void configure(int numAtoms) override;
    void inspect(const Input& input) override;
    const Input& getInputWithinStep();
    void sampleIfDue();

    std::optional<DensityQueries> queries;
    std::shared_ptr<const Bias> bias;
    std::map<std::string, double> defaultParameters;
    Averaging averaging;
    int64_t numSamples = 0;
    bool hasWarnedOfBox = false;
    std::optional<Input> stepInput;
    Box boxOfStepInput;
    /** The step count when sampleIfDue() last looked, and when the integrator last began a step. */
    std::optional<long long> stepSeen, stepBegun;
};

} // namespace DensityPlugin
