#include "SelectionForceImpl.h"
#include "DensityForceImpl.h"
#include "contexts/ContextObserver.h"
#include "geometry/Exclusions.h"
#include "openmmdensity/NeighborListForce.h"
#include "support/Errors.h"
#include <cstring>
#include <utility>

namespace DensityPlugin {

namespace {

/** Calls a function with the Force as an object of its own class, and the name of that class. */
template <class Function>
auto withOwnType(const SelectionForce& force, const Function& function) {
    if (const auto* density = dynamic_cast<const DensityForce*>(&force))
        return function(*density, "DensityForce");
    if (const auto* list = dynamic_cast<const NeighborListForce*>(&force))
        return function(*list, "NeighborListForce");
    fail("a SelectionForce must be a DensityForce or a NeighborListForce");
}

bool haveSameFormula(const DensityForce& first, const DensityForce& second) {
    return first.getMeasure() == second.getMeasure() && selectForMeasure(first) == selectForMeasure(second);
}

bool haveSameFormula(const NeighborListForce& first, const NeighborListForce& second) {
    return first.getCutoff() == second.getCutoff() && first.getCutoffs() == second.getCutoffs() &&
           first.getTypes() == second.getTypes() && first.getHalf() == second.getHalf();
}

/** A reporter asks at each report, and comparing doubles one by one would take longer than its kernels. */
bool haveSameBits(const Selection& a, const Selection& b) {
    const auto areSame = [](const auto& x, const auto& y) {
        if (!x || !y || x->size() != y->size() || x->empty())
            return x == y;
        return std::memcmp(x->data(), y->data(), x->size() * sizeof(x->front())) == 0;
    };
    return areSame(a.particles, b.particles) && areSame(a.sources, b.sources) && areSame(a.groups, b.groups) &&
           areSame(a.radii, b.radii) && areSame(a.weights, b.weights) && a.parameters == b.parameters;
}

/** Gives a Force all the settings of another of its class. It keeps its force group. */
void assignSettings(SelectionForce& to, const SelectionForce& from) {
    const int group = to.getForceGroup();
    withOwnType(from, [&](const auto& typed, const char* /*name*/) {
        dynamic_cast<std::decay_t<decltype(typed)>&>(to) = typed;
    });
    to.setForceGroup(group);
}

std::unique_ptr<SelectionForce> copyForce(const SelectionForce& force) {
    return withOwnType(force, [](const auto& typed, const char* /*name*/) -> std::unique_ptr<SelectionForce> {
        return std::make_unique<std::decay_t<decltype(typed)>>(typed);
    });
}

} // namespace

std::string getTypeName(const SelectionForce& force) {
    return withOwnType(force, [](const auto& /*typed*/, const char* name) { return name; });
}

std::unique_ptr<SelectionForce> copyAsIn(const SelectionForce& force, const OpenMM::System& system) {
    std::unique_ptr<SelectionForce> copy = copyForce(force);
    copy->setUsesPeriodicBoundaryConditions(force.isPeriodicIn(system));
    return copy;
}

bool giveSameResults(const SelectionForce& first, const SelectionForce& second, const OpenMM::System& system) {
    return withOwnType(first, [&](const auto& typed, const char* /*name*/) {
        const auto* other = dynamic_cast<decltype(&typed)>(&second);
        return other != nullptr && haveSameFormula(typed, *other) &&
               haveSameBits(first.getSelection(), second.getSelection()) &&
               first.isPeriodicIn(system) == second.isPeriodicIn(system);
    });
}

std::unique_ptr<SelectionForceImpl> SelectionForceImpl::create(const SelectionForce& force) {
    return std::unique_ptr<SelectionForceImpl>(dynamic_cast<SelectionForceImpl*>(force.createImpl()));
}

std::unique_ptr<SelectionForceImpl> SelectionForceImpl::createObserver(const SelectionForce& force,
                                                                       std::shared_ptr<InnerContexts> inner) {
    std::unique_ptr<SelectionForceImpl> impl = create(force);
    impl->onlyObserves = true;
    impl->innerContexts = std::move(inner);
    return impl;
}

void SelectionForceImpl::initialize(OpenMM::ContextImpl& contextImpl) {
    context = &contextImpl;
    forceGroup = owner.getForceGroup();
    cache.emplace(contextImpl);
    update();
    if (innerContexts)
        std::exchange(innerContexts, nullptr)->finish(contextImpl.getSystem());
}

double SelectionForceImpl::calcForcesAndEnergy(OpenMM::ContextImpl& /*context*/, bool /*includeForces*/,
                                               bool /*includeEnergy*/, int /*groups*/) {
    hasPositions = true;
    return 0;
}

void SelectionForceImpl::update() {
    std::unique_ptr<SelectionForce> newSettings = copyAsIn(owner, context->getSystem());
    const int numAtoms = context->getSystem().getNumParticles();
    if (owner.getSelection().groups)
        requirePairs(PointSet(owner.getSelection(), numAtoms));
    configure(*newSettings, numAtoms);
    settings = std::move(newSettings);
    periodic = settings->usesPeriodicBoundaryConditions();
    packedSelection.particles = owner.getSelection().particles;
}

void SelectionForceImpl::updateFrom(const SelectionForce& original) {
    // The inner System and its Forces are not constant. OpenMM only hands them out that way.
    auto& copy = const_cast<SelectionForce&>(owner);
    const std::unique_ptr<SelectionForce> before = copyForce(copy);
    assignSettings(copy, original);
    try {
        update();
    } catch (...) {
        assignSettings(copy, *before);
        throw;
    }
}

Input SelectionForceImpl::getInput() {
    if (!hasPositions)
        requirePositions(*context);
    Input input(*context, periodic);
    inspect(input);
    return input;
}

void SelectionForceImpl::getDistances(const PackedRange& range, Results& results) {
    get<PackedQueries>().computeDistances(getInput(), packedSelection, range, results);
}

void SelectionForceImpl::getFingerprint(const FingerprintFormat& format, Results& results) {
    get<PackedQueries>().computeFingerprints(getInput(), packedSelection, format, results);
}

} // namespace DensityPlugin
