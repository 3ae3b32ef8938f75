#pragma once

// What the Python package's attach() and reporters need to know of a live Context.

#include "openmmdensity/SelectionForce.h"

namespace DensityPlugin {

/** Fails as creating the Context would have, had the Force been in its System. It changes nothing. */
void requireFits(const SelectionForce& force, OpenMM::Context& context);
/** Whether a Force can join a Context without reinitializing it: it has no energy and no global parameters. */
bool canJoin(const SelectionForce& force);
/** Gives a Context a Force that has since been added to its System. Nothing else in the Context changes. */
void joinContext(const SelectionForce& force, OpenMM::Context& context);

/** A copy of the Force as it was when the Context was made or last updated, with the periodicity that it has there. */
const SelectionForce& getSettingsInContext(const SelectionForce& force, OpenMM::Context& context);

} // namespace DensityPlugin
