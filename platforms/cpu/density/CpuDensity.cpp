#include "CpuDensity.h"
#include "host/RaggedDensity.h"
#include "openmmdensity/Interrupt.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

namespace {

/** Frames of up to this many points go to one thread each, if there are enough of them to keep all threads busy. */
constexpr size_t LARGEST_SOLO_FRAME = 1 << 17;
constexpr int64_t FRAMES_PER_THREAD = 4;

/** What a thread needs to sum a frame by itself. */
struct FrameScratch {
    std::vector<Vec3> positions;
    MeshSums byMesh;
    PairSums byPairs;
};

const KernelRegistration<CpuDensityKernel> registration;

} // namespace

void CpuDensityKernel::configure(std::shared_ptr<const DensitySettings> newSettings) {
    auto newPlan = std::make_unique<const DensityPlan>(*newSettings, loops);
    auto newMeshPlan = MeshPlan::create(*newSettings, meshResources);
    HostDensityKernel::configure(std::move(newSettings));
    plan = std::move(newPlan);
    meshPlan = std::move(newMeshPlan);
}

void CpuDensityKernel::evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) {
    pairSums.computeValues(*plan, workers, positions, lattice, values);
}

void CpuDensityKernel::sumFrame(const Workers& threads, const std::vector<Vec3>& positions, const Lattice& lattice,
                                MeshSums& byMesh, PairSums& byPairs, double* values) const {
    if (!meshPlan || !byMesh.computeValues(*meshPlan, threads, positions, lattice, values))
        byPairs.computeValues(*plan, threads, positions, lattice, values);
}

void CpuDensityKernel::evaluateSystems(const Input& input, double* values) {
    const RaggedDensity batch(*settings, input, gatherer);
    const auto compute = [&](int64_t system, const Workers& threads, MeshSums& byMesh, PairSums& byPairs) {
        batch.compute(system, values, [&](const DensitySettings& own, auto& positions, auto& lattice, double* result) {
            const auto ownMesh = MeshPlan::create(own, meshResources);
            if (!ownMesh || !byMesh.computeValues(*ownMesh, threads, positions, lattice, result))
                byPairs.computeValues(DensityPlan(own, loops), threads, positions, lattice, result);
        });
    };
    // A system is large if it would hold up the other threads.
    const int64_t largest =
        std::min<int64_t>(LARGEST_SOLO_FRAME, input.getNumAtoms() / FRAMES_PER_THREAD / workers.size());
    std::vector<int64_t> small;
    double nanoseconds = 0;
    for (int64_t system = 0; system < input.getNumSystems(); system++) {
        const auto size = static_cast<double>(batch.countAtoms(system));
        if (size > static_cast<double>(largest)) {
            compute(system, workers, meshSums, pairSums);
        } else {
            small.push_back(system);
            nanoseconds += 1000 + size * size;
        }
    }
    std::vector<Own<FrameScratch>> scratches(workers.size());
    workers.forEach(static_cast<int64_t>(small.size()), nanoseconds, [&](int64_t k, int worker) {
        compute(small[k], Workers(), scratches[worker].byMesh, scratches[worker].byPairs);
    });
}

void CpuDensityKernel::evaluateFrames(const Input& input, double* values) {
    if (input.isRagged())
        return evaluateSystems(input, values);
    const size_t numPoints = input.getNumAtoms() + input.getProbes().size();
    const size_t numParticles = settings->points.particles.size();
    if (input.getNumFrames() < FRAMES_PER_THREAD * workers.size() || numPoints > LARGEST_SOLO_FRAME) {
        for (int64_t frame = 0; frame < input.getNumFrames(); frame++) {
            InterruptScope::check();
            gatherer.gather(input, frame, gathered);
            sumFrame(workers, gathered, input.getLattice(frame), meshSums, pairSums, values + frame * numParticles);
        }
        return;
    }

    std::vector<Own<FrameScratch>> scratches(workers.size());
    const double perFrame =
        1000 + static_cast<double>(numParticles) * static_cast<double>(settings->points.sources.size());
    workers.forEach(input.getNumFrames(), perFrame * input.getNumFrames(), [&](int64_t frame, int worker) {
        FrameScratch& scratch = scratches[worker];
        gatherer.gather(input, frame, scratch.positions);
        sumFrame(Workers(), scratch.positions, input.getLattice(frame), scratch.byMesh, scratch.byPairs,
                 values + frame * numParticles);
    });
}

void CpuDensityKernel::addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice,
                                     const std::vector<double>& weights, std::vector<Vec3>& forces) {
    pairSums.addForces(*plan, workers, positions, lattice, weights, forces);
}

} // namespace DensityPlugin
