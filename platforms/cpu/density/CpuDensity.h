#pragma once

#include "PairSums.h"
#include "host/HostDensityKernel.h"
#include "mesh/MeshSums.h"
#include "runtime/CpuResources.h"

namespace DensityPlugin {

class CpuDensityKernel : public HostDensityKernel, CpuResources<DensityLoops> {
public:
    CpuDensityKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostDensityKernel(platform, context), CpuResources(context) {}

    void configure(std::shared_ptr<const DensitySettings> newSettings) override;

private:
    void evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) override;
    void evaluateFrames(const Input& input, double* values) override;
    void addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice, const std::vector<double>& weights,
                       std::vector<Vec3>& forces) override;
    /** A ragged batch: the large systems one after another on all threads, and the small ones each on one. */
    void evaluateSystems(const Input& input, double* values);
    /** By mesh if that suits the frame, and otherwise directly. */
    void sumFrame(const Workers& threads, const std::vector<Vec3>& positions, const Lattice& lattice, MeshSums& byMesh,
                  PairSums& byPairs, double* values) const;

    std::vector<Vec3> gathered;
    std::unique_ptr<const DensityPlan> plan;
    PairSums pairSums;
    MeshResources meshResources;
    /** Null if no mesh can pay. A bias never uses it, since its energy must be smooth and agree with its forces. */
    std::unique_ptr<const MeshPlan> meshPlan;
    MeshSums meshSums;
};

} // namespace DensityPlugin
