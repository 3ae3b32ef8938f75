#include "HostCensus.h"
#include "pairs/CellList.h"
#include <numeric>

namespace DensityPlugin {

namespace {

/** The count of each bin, with x varying fastest and an empty bin at the end of every axis. */
std::vector<int> countInBins(const Census& census, const std::vector<int>& atoms, const std::vector<Vec3>& positions) {
    const std::array<int, 3>& shape = census.shape;
    std::vector<int> counts(static_cast<size_t>(shape[0] + 1) * (shape[1] + 1) * (shape[2] + 1));
    for (const int atom : atoms) {
        const Vec3 bin = (positions[atom] - census.low) / census.binWidth;
        int64_t index = 0;
        for (int k = 2; k >= 0; k--)
            index = index * (shape[k] + 1) + std::min(static_cast<int>(bin[k]), shape[k] - 1);
        counts[index]++;
    }
    return counts;
}

} // namespace

Census takeCensus(const Workers& workers, const PointSet& points, bool hasOneSet, const std::vector<Vec3>& positions) {
    Bounds bounds = {positions[points.sources[0]], positions[points.sources[0]]};
    for (const int atom : points.sources)
        bounds.include(positions[atom]);
    for (size_t k = 0; !hasOneSet && k < points.particles.size(); k++)
        bounds.include(positions[points.particles[k]]);
    Census census(bounds.low, bounds.high,
                  static_cast<int64_t>(std::max(points.particles.size(), points.sources.size())));
    if (census.isDegenerate())
        return census;

    const std::vector<int> sources = countInBins(census, points.sources, positions);
    const std::vector<int> particles = hasOneSet ? sources : countInBins(census, points.particles, positions);
    const int64_t line = census.shape[0] + 1;
    const int64_t plane = line * (census.shape[1] + 1);
    std::vector<Tallies> planes(census.shape[2]);
    workers.forEach(census.shape[2], 4.0 * static_cast<double>(sources.size()), [&](int64_t z, int) {
        Tallies sum{};
        for (int y = 0; y < census.shape[1]; y++) {
            for (int x = 0; x < census.shape[0]; x++) {
                const int64_t bin = z * plane + y * line + x;
                int inBlock = 0;
                for (const int64_t offset : {int64_t{0}, line, plane, plane + line})
                    inBlock += sources[bin + offset] + sources[bin + offset + 1];
                sum = addTallies(sum, tallyBin(x, y, static_cast<double>(z), particles[bin], sources[bin], inBlock));
            }
        }
        planes[z] = sum;
    });
    census.tallies = std::accumulate(planes.begin(), planes.end(), Tallies{}, addTallies);
    return census;
}

} // namespace DensityPlugin
