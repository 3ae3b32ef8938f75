#include "openmmdensity/SelectionForce.h"
#include "SelectionForceImpl.h"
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

void SelectionForce::updateParametersInContext(OpenMM::Context& context) {
    dynamic_cast<SelectionForceImpl&>(getImplInContext(context)).update();
}

void SelectionForce::getDistances(OpenMM::Context& context, const PackedRange& range, Results& results) const {
    dynamic_cast<SelectionForceImpl&>(getImplInContext(context)).getDistances(range, results);
}

void SelectionForce::getFingerprint(OpenMM::Context& context, const FingerprintFormat& format, Results& results) const {
    dynamic_cast<SelectionForceImpl&>(getImplInContext(context)).getFingerprint(format, results);
}

void SelectionForceImpl::initialize(OpenMM::ContextImpl& contextImpl) {
    context = &contextImpl;
    forceGroup = owner.getForceGroup();
    cache.emplace(contextImpl);
    update();
}

double SelectionForceImpl::calcForcesAndEnergy(OpenMM::ContextImpl& /*context*/, bool /*includeForces*/,
                                               bool /*includeEnergy*/, int /*groups*/) {
    hasPositions = true;
    return 0;
}

void SelectionForceImpl::update() {
    configure(context->getSystem().getNumParticles());
    periodic = owner.usesPeriodicBoundaryConditions();
    packedSelection.particles = owner.getSelection().particles;
}

Input SelectionForceImpl::getInput() {
    // OpenMM tells whether positions were set only by refusing to evaluate forces. Evaluating no group of them is
    // harmless here, because none were evaluated before. Other complaints are left to gather, which names the atom.
    if (!hasPositions) {
        try {
            context->calcForcesAndEnergy(false, false, 0);
        } catch (const OpenMM::OpenMMException& error) {
            if (std::string(error.what()).find("have not been set") != std::string::npos)
                throw;
        }
    }
    return {*context, periodic};
}

void SelectionForceImpl::getDistances(const PackedRange& range, Results& results) {
    get<PackedQueries>().computeDistances(getInput(), packedSelection, range, results);
}

void SelectionForceImpl::getFingerprint(const FingerprintFormat& format, Results& results) {
    get<PackedQueries>().computeFingerprints(getInput(), packedSelection, format, results);
}

} // namespace DensityPlugin
