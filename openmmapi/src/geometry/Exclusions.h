#pragma once

// Groups that leave out every pair give a result of zeros, which nobody means. Every query with groups refuses them.

#include "Input.h"
#include "PointSet.h"

namespace DensityPlugin {

/**
 * Fails if there would be pairs without the groups, and there are none with them. `systems` is Frames::systems, for a
 * ragged batch: one system with a pair is enough.
 */
void requirePairs(const PointSet& points, const std::vector<int64_t>& systems = {});
void requirePairs(const PointSet& points, const Input& input);

/**
 * Turns those refusals on or off for this thread, and returns how they were. It is for a caller whose selection changes
 * from frame to frame, and who has checked it as a whole.
 */
bool setPairsRequired(bool areRequired);
bool arePairsRequired();

} // namespace DensityPlugin
