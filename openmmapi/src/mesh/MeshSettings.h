#pragma once

#include "density/DensitySettings.h"

namespace DensityPlugin {

/**
 * Everything but the positions that one system's sum by mesh depends on. Its weights are
 * DensitySettings::coefficients, which are at most 1.
 *
 * The mesh carries every source to every particle. Each particle must then take back the far parts of its own sources,
 * which are those that share its key: itself, or its whole group.
 */
struct MeshSettings {
    struct Range {
        int begin, end;
    };

    /** Whether the measure has a far part, and does not ask for the direct sum. */
    static bool allowsMesh(const DensitySettings& settings);
    /** The particles and the sources are the settings' own, or those of one system of a ragged batch. */
    MeshSettings(const DensitySettings& settings, const std::vector<int>& particles, const std::vector<int>& sources);

    /** The term is r^power, or ln r for 0. */
    int power;
    int64_t numParticles, numSources;
    /** The sources sorted by key, and where each particle has its own among them. */
    std::vector<int> sourcesByKey;
    std::vector<Range> ownSources;
    double numOwnPairs = 0;
    double sumOfWeights = 0;
    /** The sum of the weights' magnitudes, and the least such sum over the partners of any particle. */
    double totalWeight = 0, leastPartnerWeight = 0;
};

} // namespace DensityPlugin
