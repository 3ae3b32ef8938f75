#include "ContextObserver.h"
#include "ContextHooks.h"
#include "ForceLookup.h"
#include "openmm/OpenMMException.h"

namespace DensityPlugin {

ContextObserver& ContextObserver::of(OpenMM::Context& context, const std::weak_ptr<void>& user) {
    OpenMM::ContextImpl& contextImpl = openContext(context);
    std::vector<OpenMM::ForceImpl*>& impls = contextImpl.getForceImpls();
    for (auto entry = impls.begin(); entry != impls.end();) {
        auto* observer = dynamic_cast<ContextObserver*>(*entry);
        if (observer != nullptr && observer->user.expired()) {
            entry = impls.erase(entry);
            delete observer;
        } else if (observer != nullptr && observer->user.lock() == user.lock()) {
            return *observer;
        } else {
            ++entry;
        }
    }
    auto* observer = new ContextObserver(contextImpl, user);
    impls.push_back(observer);
    return *observer;
}

Input ContextObserver::getInput(bool periodic) {
    if (!hasPositions)
        requirePositions(context);
    return {context, periodic};
}

double ContextObserver::calcForcesAndEnergy(OpenMM::ContextImpl& /*context*/, bool /*includeForces*/,
                                            bool /*includeEnergy*/, int /*groups*/) {
    hasPositions = true;
    return 0;
}

// OpenMM tells whether positions were set only by refusing to evaluate forces. Evaluating no group of them disturbs an
// integrator no more than getState does. Other complaints are left to gather, which names the atom.
// A query from a PythonForce must not start an evaluation within another, so the hooks are asked first.
void requirePositions(OpenMM::ContextImpl& context) {
    if (wasGivenPositions(context))
        return;
    try {
        context.calcForcesAndEnergy(false, false, 0);
    } catch (const OpenMM::OpenMMException& error) {
        if (std::string(error.what()).find("have not been set") != std::string::npos)
            throw;
    }
}

} // namespace DensityPlugin
