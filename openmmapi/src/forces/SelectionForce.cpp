#include "openmmdensity/SelectionForce.h"
#include "SelectionForceImpl.h"
#include "contexts/ForceLookup.h"
#include "support/Require.h"

namespace DensityPlugin {

void SelectionForce::setParticles(std::optional<std::vector<int>> indices) {
    if (indices)
        requireIndices("particles", *indices);
    selection.particles = std::move(indices);
}

void SelectionForce::setSources(std::optional<std::vector<int>> indices) {
    if (indices)
        requireIndices("sources", *indices);
    selection.sources = std::move(indices);
}

void SelectionForce::setGroups(std::optional<std::vector<int>> ids) {
    selection.groups = std::move(ids);
}

bool SelectionForce::isPeriodicIn(const OpenMM::System& system) const {
    return periodic ? *periodic : followsSystem() && isPeriodic(system);
}

OpenMM::ForceImpl& SelectionForce::getImplInContext(OpenMM::Context& context) const {
    return findImpl(getContextImpl(context), *this);
}

void SelectionForce::updateParametersInContext(OpenMM::Context& context) {
    OpenMM::ContextImpl& contextImpl = getContextImpl(context);
    SelectionForceImpl& impl = findImpl(contextImpl, *this);
    const PlacedForce placed = findPlace(context.getSystem(), *this).value_or(PlacedForce{this, {}, {}});
    // The inner copy goes first: it refuses all that the observer would, and changes to the energy function besides.
    if (placed.isNested()) {
        findInnerImpl(contextImpl, placed).updateFrom(*copyAsIn(*this, context.getSystem()));
        contextImpl.systemChanged();
    }
    impl.update();
}

void SelectionForce::getDistances(OpenMM::Context& context, const PackedRange& range, Results& results) const {
    dynamic_cast<SelectionForceImpl&>(getImplInContext(context)).getDistances(range, results);
}

void SelectionForce::getFingerprint(OpenMM::Context& context, const FingerprintFormat& format, Results& results) const {
    dynamic_cast<SelectionForceImpl&>(getImplInContext(context)).getFingerprint(format, results);
}

} // namespace DensityPlugin
