#pragma once

// Where the plugin's Forces are in a System and in a Context, be it inside a CustomCVForce or an ATMForce.

#include "openmm/internal/ContextImpl.h"
#include "openmmdensity/SelectionForce.h"

namespace DensityPlugin {

class SelectionForceImpl;

/** One of the plugin's Forces, and the way to it from the System. */
struct PlacedForce {
    const SelectionForce* force = nullptr;
    /** The Forces that hold it, outermost first. */
    std::vector<const OpenMM::Force*> containers;
    /** Its index, or that of its container, in the System and then in each container. */
    std::vector<int> indices;

    bool isNested() const { return !containers.empty(); }
    /** Such as "getForce(3).getCollectiveVariable(0)". */
    std::string describePath() const;
};

/** Whether any of its Forces says that it is periodic. */
bool isPeriodic(const OpenMM::System& system);

std::vector<PlacedForce> listForces(const OpenMM::System& system);
/** The place of a Force, or none. */
std::optional<PlacedForce> findPlace(const OpenMM::System& system, const SelectionForce& force);

/** The state that answers a Force's queries in a Context, or null. */
SelectionForceImpl* lookForImpl(OpenMM::ContextImpl& context, const SelectionForce& force);
/** The same. If there is none, it fails with the remedy. */
SelectionForceImpl& findImpl(OpenMM::ContextImpl& context, const SelectionForce& force);
/** The state of the copy that an inner Context evaluates for a nested Force. Fails if OpenMM hides that Context. */
SelectionForceImpl& findInnerImpl(OpenMM::ContextImpl& context, const PlacedForce& placed);

/** OpenMM shows a Context's implementation to Forces only. */
OpenMM::ContextImpl& openContext(OpenMM::Context& context);

} // namespace DensityPlugin
