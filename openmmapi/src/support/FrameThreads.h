#pragma once

#include <cstdint>
#include <functional>

namespace DensityPlugin {

/**
 * Calls task(frame) for each frame, on the caller's thread and on those of a pool that needs no Context.
 *
 * Returns the lowest frame whose task returned false, or -1. All the frames before that one have been done. Frames of
 * few `atoms` wake no thread. Several threads may call this, and take turns. A forked child starts a pool of its own.
 */
int64_t forEachFrame(int64_t numFrames, int64_t atoms, const std::function<bool(int64_t)>& task);

} // namespace DensityPlugin
