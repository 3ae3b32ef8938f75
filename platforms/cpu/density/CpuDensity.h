#pragma once

#include "PairSums.h"
#include "formula/CpuSteps.h"
#include "host/HostDensityKernel.h"
#include "mesh/MeshSums.h"
#include "runtime/CpuResources.h"
#include "runtime/Scheduler.h"

namespace DensityPlugin {

class CpuDensityKernel : public HostDensityKernel, CpuResources<DensityLoops> {
public:
    CpuDensityKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostDensityKernel(platform, context), CpuResources(context) {}

    void configure(std::shared_ptr<const DensitySettings> newSettings) override;

private:
    /** What a team of threads needs to sum a frame. */
    struct Scratch {
        std::vector<Vec3> positions;
        MeshSums byMesh;
        PairSums byPairs;
        CpuSteps bySteps;
    };

    HostSteps& getSteps() override;
    void evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) override;
    void evaluateFrames(const Input& input, double* values) override;
    void addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice, const std::vector<double>& weights,
                       std::vector<Vec3>& forces) override;
    void evaluateSystems(const Input& input, double* values);
    /** A formula by its steps. Other measures by mesh if that suits the frame or its parts, or else directly. */
    void sumFrame(const DensityPlan& own, const MeshPlan* ownMesh, const Team& team, const std::vector<Vec3>& positions,
                  const Lattice& lattice, double* values);

    std::unique_ptr<const DensityPlan> plan;
    MeshResources meshResources;
    /** Null if no mesh can pay. A bias never uses it, since its energy must be smooth and agree with its forces. */
    std::unique_ptr<const MeshPlan> meshPlan;
    std::vector<Own<Scratch>> scratches{static_cast<size_t>(workers.size())};
};

} // namespace DensityPlugin
