#include "CpuDensity.h"
#include "host/RaggedDensity.h"
#include "mesh/PartSums.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

namespace {

/** In nanoseconds, for a system and for each of its pairs. */
constexpr double SYSTEM_TIME = 1000, PAIR_TIME = 1;
/** The scratch of the other threads is kept for the next query if no system had more points. */
constexpr int64_t MOST_KEPT_POINTS = 1 << 15;

const KernelRegistration<CpuDensityKernel> registration;

} // namespace

void CpuDensityKernel::configure(std::shared_ptr<const DensitySettings> newSettings) {
    auto newPlan = std::make_unique<const DensityPlan>(*newSettings, loops);
    auto newMeshPlan = MeshPlan::create(*newSettings, meshResources);
    HostDensityKernel::configure(std::move(newSettings));
    plan = std::move(newPlan);
    meshPlan = std::move(newMeshPlan);
}

HostSteps& CpuDensityKernel::getSteps() {
    scratches[0].bySteps.workers = workers;
    return scratches[0].bySteps;
}

void CpuDensityKernel::evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) {
    sumFrame(*plan, nullptr, {workers, 0}, positions, lattice, values);
}

void CpuDensityKernel::sumFrame(const DensityPlan& own, const MeshPlan* ownMesh, const Team& team,
                                const std::vector<Vec3>& positions, const Lattice& lattice, double* values) {
    Scratch& scratch = scratches[team.first];
    scratch.bySteps.workers = team.workers;
    if (own.settings.program)
        return scratch.bySteps.computeValues({own.settings, positions, lattice, uniforms}, values);
    const auto sumBlock = [&](const DensitySettings& block, const std::vector<Vec3>& points, double* sums) {
        const auto mesh = MeshPlan::create(block, meshResources);
        if (!mesh || !scratch.byMesh.computeValues(*mesh, team.workers, points, lattice, sums))
            scratch.byPairs.computeValues({block, loops}, team.workers, points, lattice, sums);
    };
    const bool isSummed = ownMesh != nullptr && lattice.getNumPeriodic() == 0 &&
                          (scratch.byMesh.computeValues(*ownMesh, team.workers, positions, lattice, values) ||
                           sumByParts(own.settings, team.workers, positions, sumBlock, values));
    if (!isSummed)
        scratch.byPairs.computeValues(own, team.workers, positions, lattice, values);
}

void CpuDensityKernel::evaluateSystems(const Input& input, double* values) {
    const RaggedDensity batch(*settings, input, gatherer);
    const auto findCost = [&](int64_t system) {
        const int64_t size = batch.countAtoms(system);
        return SystemCost{2 * size, SYSTEM_TIME + PAIR_TIME * static_cast<double>(size * size)};
    };
    forEachSystem(workers, input.getNumSystems(), findCost, [&](int64_t system, const Team& team) {
        batch.compute(system, values, [&](const DensitySettings& own, auto& positions, auto& lattice, double* result) {
            sumFrame({own, loops}, MeshPlan::create(own, meshResources).get(), team, positions, lattice, result);
        });
    });
}

void CpuDensityKernel::evaluateFrames(const Input& input, double* values) {
    const auto numParticles = static_cast<int64_t>(settings->points.particles.size());
    const auto numSources = static_cast<int64_t>(settings->points.sources.size());
    const SystemCost cost = {numParticles + numSources,
                             SYSTEM_TIME + PAIR_TIME * static_cast<double>(numParticles * numSources)};
    const auto sumOne = [&](int64_t frame, const Team& team) {
        std::vector<Vec3>& positions = scratches[team.first].positions;
        gatherer.gather(input, frame, positions);
        sumFrame(*plan, meshPlan.get(), team, positions, input.getLattice(frame), values + frame * numParticles);
    };
    if (input.isRagged())
        evaluateSystems(input, values);
    else
        forEachSystem(
            workers, input.getNumFrames(), [&](int64_t) { return cost; }, sumOne);
    if (input.getNumSystems() > 1 && input.getNumAtoms() + numParticles > MOST_KEPT_POINTS)
        scratches = std::vector<Own<Scratch>>(workers.size());
}

void CpuDensityKernel::addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice,
                                     const std::vector<double>& weights, std::vector<Vec3>& forces) {
    scratches[0].byPairs.addForces(*plan, workers, positions, lattice, weights, forces);
}

} // namespace DensityPlugin
