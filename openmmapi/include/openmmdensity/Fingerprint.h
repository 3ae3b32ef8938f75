#pragma once

#include <array>
#include <vector>

namespace DensityPlugin {

/** How a conformation becomes bytes: each byte is one distance, rounded to a whole number of steps. */
struct FingerprintFormat {
    /** The number of bytes. */
    int length = 1024;
    /** The step in nm. A distance of more than 255 steps is an error. */
    double resolution = 0.05;
};

/** The pairs that a fingerprint measures, as places in the list of particles. The choice never changes. */
std::vector<std::array<int, 2>> chooseFingerprintPairs(int numParticles, int length);

} // namespace DensityPlugin
