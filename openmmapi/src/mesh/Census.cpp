#include "Census.h"
#include <algorithm>
#include <cmath>
#include <functional>

namespace DensityPlugin {

namespace {

/** In even matter a block then holds about as many sources as lie within a mesh's cutoff. */
constexpr double POINTS_PER_BIN = 4;
/** Below this width in nm, the square of a length might underflow. */
constexpr double NARROWEST_BIN = 1e-100;

} // namespace

Census::Census(const Vec3& low, const Vec3& high, int64_t numPoints) : low(low), extents(high - low) {
    std::array<double, 3> edges = {extents[0], extents[1], extents[2]};
    std::sort(edges.begin(), edges.end(), std::greater<>());
    // The bins may fill a line, a slab or a volume.
    const double numBins = std::max(1.0, static_cast<double>(numPoints) / POINTS_PER_BIN);
    const double width = std::max({edges[0] / numBins, std::sqrt(edges[0] * edges[1] / numBins),
                                   std::cbrt(edges[0] * edges[1] * edges[2] / numBins)});
    if (!(edges[2] >= 0 && width >= NARROWEST_BIN))
        return;
    binWidth = width;
    for (int k = 0; k < 3; k++)
        shape[k] = static_cast<int>(extents[k] / binWidth) + 1;
}

double Census::countBlocksIn(double edge) const {
    double count = 1;
    for (const int numBins : shape)
        count *= std::max(1.0, std::min<double>(edge / binWidth, numBins) / 2);
    return count;
}

double Census::findSmallestCube(double numSources) const {
    constexpr double GROWTH = 1.1;
    double edge = 2 * binWidth;
    while (findMostSourcesIn(edge * GROWTH) < numSources && edge * edge < extents.dot(extents))
        edge *= GROWTH;
    return edge;
}

double Census::boundMeanSquare(double numParticles, double numSources) const {
    const Moments& p = tallies.particles;
    const Moments& s = tallies.sources;
    const double betweenBins = p.squares / numParticles + s.squares / numSources -
                               2 * (p.x * s.x + p.y * s.y + p.z * s.z) / numParticles / numSources;
    // Two points are at most a bin's diagonal farther apart than their bins.
    const double distance = (std::sqrt(std::max(betweenBins, 0.0)) + std::sqrt(3.0)) * binWidth;
    return distance * distance;
}

} // namespace DensityPlugin
