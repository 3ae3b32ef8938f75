#pragma once

#include "geometry/Input.h"
#include "openmm/Force.h"
#include "openmm/internal/ForceImpl.h"
#include "support/Queries.h"

namespace DensityPlugin {

/**
 * Lets any consumer work on the positions of a live Context, with no Force in its System. The Context owns it, so its
 * kernels end before the Context's device does. It does nothing during a step.
 */
class ContextObserver : public OpenMM::ForceImpl {
public:
    /**
     * The observer that a Context keeps for `user`, which is any object that stands for one set of settings. It is made
     * on first use, and again after Context::reinitialize(). Observers whose users have ended are deleted here.
     */
    static ContextObserver& of(OpenMM::Context& context, const std::weak_ptr<void>& user);

    /** This observer's state of one consumer. */
    template <class Queries>
    Queries& get() {
        return cache.get<Queries>();
    }
    /** The current positions, and if `periodic` the box. Fails if there are no positions yet. */
    Input getInput(bool periodic);

    const OpenMM::Force& getOwner() const override { return nobody; }
    std::vector<std::string> getKernelNames() override { return {}; }
    std::map<std::string, double> getDefaultParameters() override { return {}; }
    void initialize(OpenMM::ContextImpl& /*context*/) override {}
    void updateContextState(OpenMM::ContextImpl& /*context*/, bool& /*forcesInvalid*/) override {}
    double calcForcesAndEnergy(OpenMM::ContextImpl& context, bool includeForces, bool includeEnergy,
                               int groups) override;

private:
    /** OpenMM expects each ForceImpl to have a Force. */
    class NoForce : public OpenMM::Force {
        OpenMM::ForceImpl* createImpl() const override { return nullptr; }
    };

    ContextObserver(OpenMM::ContextImpl& context, std::weak_ptr<void> user)
        : context(context), user(std::move(user)), cache(context) {}

    OpenMM::ContextImpl& context;
    std::weak_ptr<void> user;
    QueryCache cache;
    NoForce nobody;
    bool hasPositions = false;
};

/** Fails if a Context has no positions yet. It may cost an evaluation of no force group. */
void requirePositions(OpenMM::ContextImpl& context);

} // namespace DensityPlugin
