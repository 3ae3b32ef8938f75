#pragma once

// The CPU platform: the Context's threads, and the inner loops of one instruction set.

#include "PairSums.h"
#include "host/HostDensityKernel.h"

namespace DensityPlugin {

/** What every kernel runs on. */
struct CpuResources {
    explicit CpuResources(OpenMM::ContextImpl& context) : workers(context) {}

    const Loops& loops = chooseLoops();
    Workers workers;
};

class CpuDensityKernel : public HostDensityKernel, CpuResources {
public:
    CpuDensityKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostDensityKernel(platform, context), CpuResources(context) {}

    void configure(std::shared_ptr<const DensitySettings> newSettings) override;
    bool computeGrid(const Input& input, const Grid& grid, void* values) override;

private:
    void evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) override;
    void evaluateFrames(const Input& input, double* values) override;
    void addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice, const std::vector<double>& weights,
                       std::vector<Vec3>& forces) override;

    std::unique_ptr<const DensityPlan> plan;
    PairSums pairSums;
};

class CpuNeighborsKernel : public HostNeighborsKernel, CpuResources {
public:
    CpuNeighborsKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostNeighborsKernel(platform, context), CpuResources(context) {}

    void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) override;

private:
    std::vector<Vec3> positions;
    Tiling tiling;
};

class CpuPackedKernel : public HostPackedKernel, CpuResources {
public:
    CpuPackedKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostPackedKernel(platform, context), CpuResources(context) {}

    void quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs, double resolution,
                           uint16_t* steps) override;

private:
    void fillDistances(const std::vector<Vec3>& positions, const Lattice& lattice, const PackedRange& range,
                       void* distances) override;
    void fillTripletSums(const void* values, int numValues, const PackedRange& range, void* sums) override;
};

class CpuSearchKernel : public HostSearchKernel, CpuResources {
public:
    CpuSearchKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostSearchKernel(platform, context), CpuResources(context) {}

    void search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) override;
};

} // namespace DensityPlugin
