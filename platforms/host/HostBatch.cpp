#include "HostBatch.h"

namespace DensityPlugin {

HostBatch::HostBatch(const Input& input, const PointSet& points, const HostGather& gatherer,
                     std::vector<Vec3>& positions)
    : input(input), isStack(!input.stackShape({}).empty()), points(points), gatherer(gatherer), positions(positions),
      hasOneSet(points.hasOneSet()) {
    if (!isStack)
        positions.resize(input.getNumAtoms());
    if (input.isRagged())
        ragged.emplace(points, input.getFrames().systems);
}

int64_t HostBatch::countRows(int64_t number) const {
    const auto numRows = static_cast<int64_t>(points.particles.size());
    return ragged ? ragged->firstParticles[number + 1] - ragged->firstParticles[number] : numRows;
}

int64_t HostBatch::countPoints(int64_t number) const {
    const auto numSources = static_cast<int64_t>(points.sources.size());
    return countRows(number) + (ragged ? ragged->firstSources[number + 1] - ragged->firstSources[number] : numSources);
}

void HostBatch::open(int64_t number, OpenSystem& system) const {
    system.lattice = &input.getLattice(number);
    system.positions = isStack ? &system.ownPositions : &positions;
    if (isStack)
        gatherer.gather(input, number, system.ownPositions);
    system.particles = &points.particles;
    system.sources = &points.sources;
    if (ragged) {
        system.ownParticles.assign(ragged->particles.begin() + ragged->firstParticles[number],
                                   ragged->particles.begin() + ragged->firstParticles[number + 1]);
        system.ownSources.assign(ragged->sources.begin() + ragged->firstSources[number],
                                 ragged->sources.begin() + ragged->firstSources[number + 1]);
        system.particles = &system.ownParticles;
        system.sources = &system.ownSources;
    }
    if (hasOneSet)
        system.sources = system.particles;
}

} // namespace DensityPlugin
