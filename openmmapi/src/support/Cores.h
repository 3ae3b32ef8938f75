#pragma once

namespace DensityPlugin {

/** One for each core that the process may use, by its affinity and its container, and at most OPENMM_CPU_THREADS. */
int countUsableThreads();

} // namespace DensityPlugin
