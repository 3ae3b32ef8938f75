#include "SkinPolicy.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** A skin is built to last so many steps in a straight line, and not at all if it cannot last the fewest. */
constexpr double WANTED_STEPS = 12, FEWEST_STEPS = 4;
/** One that serves fewer calls has cost more than it saved, and the next waits longer. */
constexpr int FEWEST_USES = 5, MOST_PATIENCE = 1024;

} // namespace

double SkinPolicy::chooseThickness(double step) {
    numCalmCalls = 2 * FEWEST_STEPS * step <= THICKEST ? std::min(numCalmCalls + 1, MOST_PATIENCE + 1) : 0;
    numUses = 0;
    return numCalmCalls > patience ? std::clamp(2 * WANTED_STEPS * step, THINNEST, THICKEST) : 0;
}

void SkinPolicy::noteEnd() {
    const bool hasPaid = numUses >= FEWEST_USES;
    patience = hasPaid ? 1 : std::min(4 * patience, MOST_PATIENCE);
    numCalmCalls = hasPaid ? patience : 0;
}

} // namespace DensityPlugin
