#include "Attach.h"
#include "ForceLookup.h"
#include "forces/DensityForceImpl.h"
#include "openmm/System.h"

namespace DensityPlugin {

void requireFits(const SelectionForce& force, OpenMM::Context& context) {
    SelectionForceImpl::createObserver(force)->initialize(openContext(context));
    const auto* density = dynamic_cast<const DensityForce*>(&force);
    if (density != nullptr && !density->getEnergyFunction().empty())
        const Bias checked(density->getEnergyDefinition(), context.getSystem().getNumParticles());
}

bool canJoin(const SelectionForce& force) {
    const auto* density = dynamic_cast<const DensityForce*>(&force);
    return density == nullptr ||
           (density->getEnergyFunction().empty() && density->getEnergyDefinition().globalParameters.empty());
}

void joinContext(const SelectionForce& force, OpenMM::Context& context) {
    std::unique_ptr<SelectionForceImpl> impl = SelectionForceImpl::create(force);
    impl->initialize(openContext(context));
    openContext(context).getForceImpls().push_back(impl.release());
}

const SelectionForce& getSettingsInContext(const SelectionForce& force, OpenMM::Context& context) {
    return findImpl(openContext(context), force).getSettings();
}

} // namespace DensityPlugin
