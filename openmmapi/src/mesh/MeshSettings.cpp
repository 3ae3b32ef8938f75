#include "MeshSettings.h"
#include <algorithm>
#include <cmath>
#include <numeric>

namespace DensityPlugin {

bool MeshSettings::allowsMesh(const DensitySettings& settings) {
    return settings.type.power && !settings.measure.findParameter(DIRECT_PARAMETER.name);
}

MeshSettings::MeshSettings(const DensitySettings& settings, const std::vector<int>& particles,
                           const std::vector<int>& sources)
    : power(settings.type.power.value_or(0)), numParticles(static_cast<int64_t>(particles.size())),
      numSources(static_cast<int64_t>(sources.size())), sourcesByKey(numSources), ownSources(numParticles) {
    const PointSet& points = settings.points;
    int lowestKey = points.numAtoms;
    int highestKey = 0;
    for (const int atom : sources) {
        lowestKey = std::min(lowestKey, points.getKey(atom));
        highestKey = std::max(highestKey, points.getKey(atom));
    }
    const int numKeys = std::max(0, highestKey - lowestKey + 1);
    std::vector<int> starts(numKeys + 1);
    std::vector<double> magnitudes(numKeys);
    for (const int atom : sources) {
        const double weight = settings.isWeighted ? settings.coefficients[atom] : 1;
        starts[points.getKey(atom) - lowestKey]++;
        magnitudes[points.getKey(atom) - lowestKey] += std::abs(weight);
        sumOfWeights += weight;
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (auto atom = sources.rbegin(); atom != sources.rend(); ++atom)
        sourcesByKey[--starts[points.getKey(*atom) - lowestKey]] = *atom;

    double heaviestOwn = 0;
    for (int64_t row = 0; row < numParticles; row++) {
        if (const int key = points.getKey(particles[row]) - lowestKey; key >= 0 && key < numKeys) {
            ownSources[row] = {starts[key], starts[key + 1]};
            numOwnPairs += starts[key + 1] - starts[key];
            heaviestOwn = std::max(heaviestOwn, magnitudes[key]);
        }
    }
    totalWeight = std::accumulate(magnitudes.begin(), magnitudes.end(), 0.0);
    leastPartnerWeight = totalWeight - heaviestOwn;
}

} // namespace DensityPlugin
