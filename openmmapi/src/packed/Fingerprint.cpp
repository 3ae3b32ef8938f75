#include "openmmdensity/Fingerprint.h"
#include "openmmdensity/PackedIndex.h"
#include "support/Errors.h"
#include <algorithm>
#include <random>

namespace DensityPlugin {

// The packed pairs are cut into `length` equal strata and one is drawn from each, so that every part of the molecule
// is covered and no stride falls in step with its sequence. The C++ standard fixes this generator's output.
std::vector<std::array<int, 2>> chooseFingerprintPairs(int numParticles, int length) {
    if (length < 1 || length > Limits::fingerprintLength)
        fail("length must lie between 1 and ", Limits::fingerprintLength, ", got ", length);
    if (numParticles < 2)
        fail("a fingerprint needs at least 2 particles, got ", numParticles);
    const int64_t total = countPairs(numParticles);
    const auto boundary = [&](int64_t k) { return total / length * k + total % length * k / length; };
    std::mt19937_64 random;
    std::vector<std::array<int, 2>> pairs;
    for (int k = 0; k < length; k++) {
        const auto size = static_cast<uint64_t>(std::max<int64_t>(1, boundary(k + 1) - boundary(k)));
        const auto [i, j] = indexToPair(boundary(k) + static_cast<int64_t>(random() % size), numParticles);
        pairs.push_back({static_cast<int>(i), static_cast<int>(j)});
    }
    return pairs;
}

} // namespace DensityPlugin
