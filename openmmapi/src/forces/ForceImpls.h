#pragma once

#include "density/DensityQueries.h"
#include "openmm/internal/ForceImpl.h"
#include "openmmdensity/NeighborListForce.h"

namespace DensityPlugin {

/** A Force's state in one Context. It reads its owner only when told to, since a System can delete that at any time. */
class SelectionForceImpl : public OpenMM::ForceImpl {
public:
    explicit SelectionForceImpl(const SelectionForce& owner) : owner(owner) {}

    const OpenMM::Force& getOwner() const override { return owner; }
    std::vector<std::string> getKernelNames() override { return listKernelNames(); }
    std::map<std::string, double> getDefaultParameters() override { return {}; }
    void initialize(OpenMM::ContextImpl& contextImpl) override;
    void updateContextState(OpenMM::ContextImpl& /*context*/, bool& /*forcesInvalid*/) override {}
    double calcForcesAndEnergy(OpenMM::ContextImpl& context, bool includeForces, bool includeEnergy,
                               int groups) override;

    /** Copies the owner's settings. If it throws, the old ones remain. */
    void update();
    /** The current positions. Fails if there are none yet. */
    Input getInput();
    void getDistances(const PackedRange& range, Results& results);
    void getFingerprint(const FingerprintFormat& format, Results& results);

protected:
    /** The part of update() that is particular to the subclass. */
    virtual void configure(int numAtoms) = 0;

    const SelectionForce& owner;
    OpenMM::ContextImpl* context = nullptr;
    bool periodic = false;
    bool hasPositions = false;

private:
    Selection packedSelection;
    std::optional<PackedQueries> packed;
};

class NeighborListForceImpl : public SelectionForceImpl {
public:
    using SelectionForceImpl::SelectionForceImpl;
    NeighborQueries& getQueries() { return *queries; }

private:
    void configure(int numAtoms) override;

    std::optional<NeighborQueries> queries;
};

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

private:
    void configure(int numAtoms) override;
    void sampleIfDue();

    std::optional<DensityQueries> queries;
    std::shared_ptr<const Bias> bias;
    std::map<std::string, double> defaultParameters;
    Averaging averaging;
    int64_t numSamples = 0;
    /** The step count when sampleIfDue() last looked, and when the integrator last began a step. */
    std::optional<long long> stepSeen, stepBegun;
};

} // namespace DensityPlugin
