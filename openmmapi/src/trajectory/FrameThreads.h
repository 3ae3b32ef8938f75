#pragma once

#include <cstdint>
#include <functional>

namespace DensityPlugin {

/** One for each core that the process may use, and no more than OPENMM_CPU_THREADS. */
int countFrameThreads();

/**
 * Calls task(frame) for each frame, on the caller's thread and on those of a pool that needs no Context.
 *
 * Returns the lowest frame whose task returned false, or -1. All the frames before that one have been done. Frames of
 * few `atoms` wake no thread. Several threads may call this, and take turns. A forked child starts a pool of its own.
 */
int64_t forEachFrame(int64_t numFrames, int64_t atoms, const std::function<bool(int64_t)>& task);

} // namespace DensityPlugin
