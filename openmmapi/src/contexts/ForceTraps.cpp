#include "ForceTraps.h"
#include "forces/SelectionForceImpl.h"
#include "geometry/Traps.h"
#include "openmm/CustomCVForce.h"
#include "openmm/System.h"
#include "openmmdensity/DensityForce.h"
#include "support/Warnings.h"
#include <cmath>

namespace DensityPlugin {

namespace {

bool isShortRanged(const SelectionForce& force) {
    const auto* density = dynamic_cast<const DensityForce*>(&force);
    return density == nullptr || std::isfinite(density->getMeasure().getRange(1));
}

bool isPeriodic(const OpenMM::System& system) {
    try {
        return system.usesPeriodicBoundaryConditions();
    } catch (const OpenMM::OpenMMException&) {
        return false; // No Force says that it is, and one cannot tell.
    }
}

void warnIfVariableIsZero(const PlacedForce& placed) {
    const auto* variables =
        placed.isNested() ? dynamic_cast<const OpenMM::CustomCVForce*>(placed.containers.back()) : nullptr;
    const auto* density = dynamic_cast<const DensityForce*>(placed.force);
    if (variables == nullptr || (density != nullptr && !density->getEnergyFunction().empty()))
        return;
    warn("the collective variable '", variables->getCollectiveVariableName(placed.indices.back()),
         "' is always 0, because a variable is the energy of its Force and this ", getTypeName(*placed.force),
         " has no energy function; use a DensityForce with setEnergyFunction(\"rho\") for the summed density");
}

} // namespace

void warnOfTraps(const PlacedForce& placed, const OpenMM::System& system) {
    const SelectionForce& force = *placed.force;
    warnIfVariableIsZero(placed);
    if (!force.isPeriodicityChosen() && isShortRanged(force) && isPeriodic(system))
        warn("the System is periodic, but its short-ranged ", getTypeName(force),
             " was left non-periodic, and so misses every pair across a face of the box; pass periodic=True, or if ",
             "that is meant pass periodic=False (in C++, call setUsesPeriodicBoundaryConditions)");
    warnIfAllExcluded(force.getSelection());
}

} // namespace DensityPlugin
