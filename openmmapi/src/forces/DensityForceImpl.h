#pragma once

#include "SelectionForceImpl.h"
#include "density/DensityQueries.h"

namespace DensityPlugin {

/** All that running averages need in order to go on. */
struct SavedAverages {
    int64_t count = 0;
    /** Empty without samples. */
    std::vector<SampleSums> sums;
};

bool usesInMeasure(const DensityForce& force, const std::string& name);
/** The Parameters that a Force's measure uses. The global ones are 0, since their values are a Context's. */
Parameters selectForMeasure(const DensityForce& force);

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
    /** Takes the sample that is due before the state changes. A failure must not stop that, and waits for
     * getAverages(). */
    void closeStep();
    /** Sees to it that the present step count, which no step has led to, gives no sample. */
    void skipStep();
    /** Averages that have failed are saved as NaN. */
    SavedAverages saveAverages();
    void restoreAverages(const SavedAverages& saved);

private:
    void configure(const SelectionForce& wanted, int numAtoms) override;
    void inspect(const Input& input) override;
    const Input& getInputWithinStep();
    void sampleIfDue();
    std::vector<SampleSums> getSampleSums();

    std::optional<DensityQueries> queries;
    std::shared_ptr<const Bias> bias;
    std::map<std::string, double> defaultParameters;
    Averaging averaging;
    int64_t numSamples = 0;
    /** Why closeStep() could not take its sample. */
    std::string sampleFailure;
    std::optional<Input> stepInput;
    Box boxOfStepInput;
    /** The step count when sampleIfDue() last looked, and when the integrator last began a step. */
    std::optional<long long> stepSeen, stepBegun;
    /** A step's sample is taken late, and must not see global parameters that were set after that step. */
    std::map<std::string, double> globalsOfStep;
};

} // namespace DensityPlugin
