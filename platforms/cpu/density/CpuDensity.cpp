#include "CpuDensity.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

namespace {

/** Frames of up to this many points go to one thread each, if there are enough of them to keep all threads busy. */
constexpr size_t LARGEST_SOLO_FRAME = 1 << 17;
constexpr int64_t FRAMES_PER_THREAD = 4;

const KernelRegistration<CpuDensityKernel> registration;

} // namespace

void CpuDensityKernel::configure(std::shared_ptr<const DensitySettings> newSettings) {
    auto newPlan = std::make_unique<const DensityPlan>(*newSettings, loops);
    HostDensityKernel::configure(std::move(newSettings));
    plan = std::move(newPlan);
}

void CpuDensityKernel::evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) {
    pairSums.computeValues(*plan, workers, positions, lattice, values);
}

void CpuDensityKernel::evaluateFrames(const Input& input, double* values) {
    const size_t numPoints = input.getNumAtoms() + input.getProbes().size();
    if (input.getNumFrames() < FRAMES_PER_THREAD * workers.size() || numPoints > LARGEST_SOLO_FRAME)
        return HostDensityKernel::evaluateFrames(input, values);

    struct Scratch {
        std::vector<Vec3> positions;
        PairSums sums;
    };
    std::vector<Own<Scratch>> scratches(workers.size());
    const size_t numParticles = settings->points.particles.size();
    const double perFrame =
        1000 + static_cast<double>(numParticles) * static_cast<double>(settings->points.sources.size());
    workers.forEach(input.getNumFrames(), perFrame * input.getNumFrames(), [&](int64_t frame, int worker) {
        Scratch& scratch = scratches[worker];
        gatherer.gather(input, frame, scratch.positions);
        scratch.sums.computeValues(*plan, Workers(), scratch.positions, input.getLattice(frame),
                                   values + frame * numParticles);
    });
}

void CpuDensityKernel::addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice,
                                     const std::vector<double>& weights, std::vector<Vec3>& forces) {
    pairSums.addForces(*plan, workers, positions, lattice, weights, forces);
}

} // namespace DensityPlugin
