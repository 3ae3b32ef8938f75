#pragma once

#include "openmm/internal/ForceImpl.h"
#include "openmmdensity/SelectionForce.h"
#include "packed/PackedQueries.h"

namespace DensityPlugin {

/** A Force's state in one Context. It reads its owner only when told to, since a System can delete that at any time. */
class SelectionForceImpl : public OpenMM::ForceImpl {
public:
    explicit SelectionForceImpl(const SelectionForce& owner) : owner(owner) {}

    const OpenMM::Force& getOwner() const override { return owner; }
    std::vector<std::string> getKernelNames() override { return {CalcPackedKernel::Name()}; }
    std::map<std::string, double> getDefaultParameters() override { return {}; }
    void initialize(OpenMM::ContextImpl& contextImpl) override;
    void updateContextState(OpenMM::ContextImpl& /*context*/, bool& /*forcesInvalid*/) override {}
    double calcForcesAndEnergy(OpenMM::ContextImpl& context, bool includeForces, bool includeEnergy,
                               int groups) override;

    /** Copies the owner's settings. If it throws, the old ones remain. */
    void update();
    /** The current positions. Fails if there are none yet. */
    Input getInput();
    /** This Force's state of a consumer that needs only its selection and positions. */
    template <class Queries>
    Queries& get() {
        return cache->get<Queries>();
    }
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
    std::optional<QueryCache> cache;
};

} // namespace DensityPlugin
