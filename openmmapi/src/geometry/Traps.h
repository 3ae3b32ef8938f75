#pragma once

// Warnings about arguments that are allowed, and give plausible numbers, but are seldom meant.

#include "Input.h"
#include "openmmdensity/Selection.h"

namespace DensityPlugin {

/** Warns if there would be pairs without the selection's groups, and there are none with them. */
void warnIfAllExcluded(const Selection& selection);
/**
 * Warns if a density of this range, in nm, could reach two images of one source, of which it counts only the nearest.
 * Returns whether it warned. Boxes in a GPU's memory are not looked at.
 */
bool warnIfBeyondHalfBox(const Input& input, double range);

} // namespace DensityPlugin
