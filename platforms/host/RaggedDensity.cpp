#include "RaggedDensity.h"
#include "openmmdensity/Interrupt.h"

namespace DensityPlugin {

RaggedDensity::RaggedDensity(const DensitySettings& settings, const Input& input, const HostGather& gatherer)
    : settings(settings), input(input), systems(settings.points, input.getFrames().systems), shared(settings) {
    shared.points = {};
    shared.coefficients = {};
    gatherer.gather(input, 0, positions);
}

void RaggedDensity::compute(int64_t system, double* values, const Evaluate& evaluate) const {
    InterruptScope::check();
    const Lattice& lattice = input.getLattice(system);
    DensitySettings own = shared;
    own.points = systems.select(settings.points, system);
    if (own.points.particles.empty())
        return;
    const int64_t first = systems.starts[system];
    const int64_t end = systems.starts[system + 1];
    own.firstAtom = static_cast<int>(first);
    if (!settings.coefficients.empty())
        own.coefficients.assign(settings.coefficients.begin() + first, settings.coefficients.begin() + end);
    std::vector<double> ownValues(own.points.particles.size());
    evaluate(own, {positions.begin() + first, positions.begin() + end}, lattice, ownValues.data());
    for (size_t k = 0; k < ownValues.size(); k++)
        values[systems.getRow(systems.firstParticles[system] + static_cast<int>(k))] = ownValues[k];
}

} // namespace DensityPlugin
