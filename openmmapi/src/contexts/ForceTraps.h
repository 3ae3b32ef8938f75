#pragma once

#include "ForceLookup.h"

namespace DensityPlugin {

/** Warns of those settings of a Force that are allowed, and give plausible numbers, but are seldom meant. */
void warnOfTraps(const PlacedForce& placed, const OpenMM::System& system);

} // namespace DensityPlugin
