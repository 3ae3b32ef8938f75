#include "Attach.h"
#include "ForceTraps.h"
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
    warnOfTraps({&force, {}, {}}, context.getSystem());
}

SavedAverages::SavedAverages(OpenMM::Context& context) {
    for (OpenMM::ForceImpl* impl : openContext(context).getForceImpls()) {
        auto* density = dynamic_cast<DensityForceImpl*>(impl);
        if (const int64_t count = density != nullptr && density->hasOwner() ? density->countSamples() : 0)
            entries.push_back({&density->getOwner(), copyForce(density->getSettings()), count,
                               density->getQueries().getKernel()->getSampleSums()});
    }
}

void SavedAverages::restore(OpenMM::Context& context) const {
    for (OpenMM::ForceImpl* impl : openContext(context).getForceImpls()) {
        auto* density = dynamic_cast<DensityForceImpl*>(impl);
        for (const Entry& entry : entries)
            if (density != nullptr && &density->getOwner() == entry.force &&
                giveSameResults(density->getSettings(), *entry.settings))
                density->restoreAverages(entry.count, entry.sums);
    }
}

const SelectionForce& getSettingsInContext(const SelectionForce& force, OpenMM::Context& context) {
    return findImpl(openContext(context), force).getSettings();
}

} // namespace DensityPlugin
