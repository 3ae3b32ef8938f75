#include "DeviceCensus.h"
#include <algorithm>
#include <limits>
#include <numeric>

namespace DensityPlugin {

namespace {
constexpr int64_t BINS_PER_PART = 128, MOST_TALLY_PARTS = 1024;
} // namespace

Census DeviceCensus::findBounds(const Input& input, int64_t system, bool mayFail) {
    std::vector<std::array<double, NUM_BOUNDS>> partBounds(points.gather.getNumParts());
    device.download(points.gather.partBounds.get(), 0, partBounds.data(), partBounds.size() * sizeof(partBounds[0]));
    std::array<double, NUM_BOUNDS> bounds = partBounds[0];
    for (const auto& part : partBounds)
        for (int k = 0; k < NUM_BOUNDS; k++)
            bounds[k] = std::min(bounds[k], part[k]);
    if (mayFail && bounds.back() != NO_ATOM)
        input.failBadPosition(system, static_cast<int>(bounds.back()));
    return {Vec3(bounds[0], bounds[1], bounds[2]), -Vec3(bounds[3], bounds[4], bounds[5]),
            std::max(points.countRows(system), points.countSources(system))};
}

Census DeviceCensus::take(const Input& input, int64_t system, bool mayFail) {
    Census census = findBounds(input, system, mayFail);
    if (census.isDegenerate())
        return census;
    const Raster bins = makeRaster(census.low, census.binWidth, census.shape, points.gather.spans[0].firstPosition);
    const auto numBins = static_cast<int>(census.getNumBins());
    const int firstParticleCount = points.hasOneSet() ? 0 : numBins;
    const int64_t numCounts = int64_t{firstParticleCount} + numBins;
    points.gather.clear({&counts.fit<int>(numCounts), numCounts * int64_t{sizeof(int)}});

    const auto countInBins = [&](int firstAtom, int numAtoms, int firstCount) {
        device.launch({"census.cc", "countInBins", ""}, numAtoms, BLOCK, points.gather.positions, points.atoms,
                      firstAtom, numAtoms, bins, counts, firstCount);
    };
    const std::optional<SystemPoints>& systems = points.getSystems();
    countInBins(points.getFirstSource() + (systems ? systems->firstSources[system] : 0), points.countSources(system),
                0);
    if (!points.hasOneSet())
        countInBins(systems ? systems->firstParticles[system] : 0, points.countRows(system), firstParticleCount);

    const auto numParts = static_cast<int>(std::min(divideUp(numBins, BINS_PER_PART), MOST_TALLY_PARTS));
    device.launch({"census.cc", "tallyBins", ""}, int64_t{numParts} * device.getLanes(), TILE_BLOCK, counts,
                  firstParticleCount, bins, numParts, parts.fit<Tallies>(numParts));
    device.finish();
    const auto* tallies = parts.read<Tallies>(numParts);
    census.tallies = std::accumulate(tallies, tallies + numParts, Tallies{}, addTallies);
    return census;
}

} // namespace DensityPlugin
