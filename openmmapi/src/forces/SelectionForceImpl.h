#pragma once

#include "contexts/InnerContexts.h"
#include "openmm/internal/ForceImpl.h"
#include "openmmdensity/SelectionForce.h"
#include "packed/PackedQueries.h"

namespace DensityPlugin {

/** "DensityForce" or "NeighborListForce". */
std::string getTypeName(const SelectionForce& force);
/** A copy for which the periodicity is chosen that the Force has in this System. */
std::unique_ptr<SelectionForce> copyAsIn(const SelectionForce& force, const OpenMM::System& system);
/** Whether two Forces answer every query alike in this System. Their energies and averaging may differ. */
bool giveSameResults(const SelectionForce& first, const SelectionForce& second, const OpenMM::System& system);

/** A Force's state in one Context. It reads its owner only when told to, since a System can delete that at any time. */
class SelectionForceImpl : public OpenMM::ForceImpl {
public:
    explicit SelectionForceImpl(const SelectionForce& owner) : owner(owner), ownersLife(owner.getLifetime()) {}
    static std::unique_ptr<SelectionForceImpl> create(const SelectionForce& force);
    /**
     * State that answers queries and keeps averages, but leaves out the Force's energy. A Force inside another has one
     * in the outer Context, while an inner Context evaluates a copy. Once initialized, it finishes `inner`.
     */
    static std::unique_ptr<SelectionForceImpl> createObserver(const SelectionForce& force,
                                                              std::shared_ptr<InnerContexts> inner = nullptr);

    const OpenMM::Force& getOwner() const override { return owner; }
    std::vector<std::string> getKernelNames() override { return {CalcPackedKernel::Name()}; }
    std::map<std::string, double> getDefaultParameters() override { return {}; }
    void initialize(OpenMM::ContextImpl& contextImpl) override;
    void updateContextState(OpenMM::ContextImpl& /*context*/, bool& /*forcesInvalid*/) override {}
    double calcForcesAndEnergy(OpenMM::ContextImpl& context, bool includeForces, bool includeEnergy,
                               int groups) override;

    /** Copies the owner's settings. If it throws, the old ones remain. */
    void update();
    /** In an inner Context, gives the owner the settings of the Force that it was copied from, and updates. */
    void updateFrom(const SelectionForce& original);
    /** A copy of the owner as it was at the last update, with the periodicity that it has here. */
    const SelectionForce& getSettings() const { return *settings; }
    /** Whether the owner still exists. If not, another Force may have its address. */
    bool hasOwner() const { return !ownersLife.expired(); }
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
    /** The part of update() that is particular to the subclass. It refuses before it changes anything. */
    virtual void configure(const SelectionForce& wanted, int numAtoms) = 0;
    /** Sees the input of each query before it is used. */
    virtual void inspect(const Input& /*input*/) {}

    const SelectionForce& owner;
    OpenMM::ContextImpl* context = nullptr;
    bool periodic = false;
    bool hasPositions = false;
    bool onlyObserves = false;

private:
    std::weak_ptr<void> ownersLife;
    std::unique_ptr<const SelectionForce> settings;
    std::shared_ptr<InnerContexts> innerContexts;
    Selection packedSelection;
    std::optional<QueryCache> cache;
};

} // namespace DensityPlugin
