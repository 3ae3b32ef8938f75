#include "ForceLookup.h"
#include "forces/SelectionForceImpl.h"
#include "openmm/ATMForce.h"
#include "openmm/System.h"
#include "openmm/internal/CustomCVForceImpl.h"
#include "support/Errors.h"

namespace DensityPlugin {

namespace {

class ImplOpener : public OpenMM::Force {
public:
    using Force::getContextImpl;

protected:
    OpenMM::ForceImpl* createImpl() const override { return nullptr; }
};

/** Adds `force`, which lies at `index` within `place`, or the plugin's Forces inside it. */
void collectForces(const OpenMM::Force& force, int index, PlacedForce place, std::vector<PlacedForce>& found) {
    place.indices.push_back(index);
    place.force = dynamic_cast<const SelectionForce*>(&force);
    if (place.force != nullptr) {
        found.push_back(place);
        return;
    }
    place.containers.push_back(&force);
    if (const auto* variables = dynamic_cast<const OpenMM::CustomCVForce*>(&force))
        for (int k = 0; k < variables->getNumCollectiveVariables(); k++)
            collectForces(variables->getCollectiveVariable(k), k, place, found);
    if (const auto* transfer = dynamic_cast<const OpenMM::ATMForce*>(&force))
        for (int k = 0; k < transfer->getNumForces(); k++)
            collectForces(transfer->getForce(k), k, place, found);
}

[[noreturn]] void failNotInContext(const OpenMM::System& system, const SelectionForce& force) {
    const std::string type = getTypeName(force);
    const std::string problem = "this " + type + " is not present in the Context";
    if (findPlace(system, force))
        fail(problem, ", which was made before it was added to the System; call ",
             "context.reinitialize(preserveState=True), or add Forces with openmmdensity.attach");
    std::string copies;
    for (const PlacedForce& placed : listForces(system))
        if (getTypeName(*placed.force) == type)
            copies +=
                (copies.empty() ? "" : " or ") + type + ".cast(context.getSystem()." + placed.describePath() + ")";
    if (copies.empty())
        fail(problem, "; add it to the System before making the Context, or later with openmmdensity.attach");
    fail(problem, ". If the System was copied, as openmmtools and XML do, use the copy of the Force: ", copies,
         ". To add this one, use openmmdensity.attach");
}

} // namespace

std::string PlacedForce::describePath() const {
    std::string path = "getForce(" + std::to_string(indices[0]) + ")";
    for (size_t k = 0; k < containers.size(); k++) {
        const bool isVariable = dynamic_cast<const OpenMM::CustomCVForce*>(containers[k]) != nullptr;
        path += (isVariable ? ".getCollectiveVariable(" : ".getForce(") + std::to_string(indices[k + 1]) + ")";
    }
    return path;
}

bool isPeriodic(const OpenMM::System& system) {
    try {
        return system.usesPeriodicBoundaryConditions();
    } catch (const OpenMM::OpenMMException&) {
        return false; // None says so, and one of them cannot tell.
    }
}

std::vector<PlacedForce> listForces(const OpenMM::System& system) {
    std::vector<PlacedForce> found;
    for (int k = 0; k < system.getNumForces(); k++)
        collectForces(system.getForce(k), k, {}, found);
    return found;
}

std::optional<PlacedForce> findPlace(const OpenMM::System& system, const SelectionForce& force) {
    for (const PlacedForce& placed : listForces(system))
        if (placed.force == &force)
            return placed;
    return std::nullopt;
}

SelectionForceImpl* lookForImpl(OpenMM::ContextImpl& context, const SelectionForce& force) {
    for (OpenMM::ForceImpl* impl : context.getForceImpls())
        if (auto* own = &impl->getOwner() == &force ? dynamic_cast<SelectionForceImpl*>(impl) : nullptr)
            if (own->hasOwner())
                return own;
    return nullptr;
}

SelectionForceImpl& findImpl(OpenMM::ContextImpl& context, const SelectionForce& force) {
    if (SelectionForceImpl* impl = lookForImpl(context, force))
        return *impl;
    failNotInContext(context.getSystem(), force);
}

SelectionForceImpl& findInnerImpl(OpenMM::ContextImpl& context, const PlacedForce& placed) {
    OpenMM::ForceImpl* impl = nullptr;
    for (OpenMM::ForceImpl* candidate : context.getForceImpls())
        if (&candidate->getOwner() == placed.containers[0])
            impl = candidate;
    for (size_t k = 1; k < placed.indices.size(); k++) {
        auto* variables = dynamic_cast<OpenMM::CustomCVForceImpl*>(impl);
        if (variables == nullptr)
            fail(
                "updateParametersInContext cannot reach a Force inside an ATMForce, whose inner Contexts OpenMM keeps ",
                "to itself; call context.reinitialize(preserveState=True) instead");
        impl = openContext(variables->getInnerContext()).getForceImpls().at(placed.indices[k]);
    }
    return dynamic_cast<SelectionForceImpl&>(*impl);
}

OpenMM::ContextImpl& openContext(OpenMM::Context& context) {
    return ImplOpener().getContextImpl(context);
}

} // namespace DensityPlugin
