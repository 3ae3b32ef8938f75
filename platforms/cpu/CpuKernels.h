#pragma once

// The CPU platform: the Context's threads, and the inner loops of one instruction set.

#include "PairSums.h"
#include "openmmdensity/internal/HostKernels.h"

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

    void setJob(std::shared_ptr<const DensityJob> newJob) override;
    bool computeGrid(const Input& input, const Grid& grid, void* values) override;

private:
    void evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) override;
    void evaluateFrames(const Input& input, double* values) override;
    void addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice, const std::vector<double>& weights,
                       std::vector<Vec3>& forces) override;

    std::unique_ptr<const DensityPlan> plan;
    PairSums pairSums;
};

class CpuNeighborsKernel : public CalcNeighborsKernel, CpuResources {
public:
    CpuNeighborsKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcNeighborsKernel(platform), CpuResources(context), gatherer(context) {}

    void setJob(std::shared_ptr<const NeighborJob> newJob) override;
    void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) override;

private:
    HostGather gatherer;
    std::shared_ptr<const NeighborJob> job;
    std::vector<Vec3> positions;
    Tiling tiling;
};

class CpuPackedKernel : public CalcPackedKernel, CpuResources {
public:
    CpuPackedKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcPackedKernel(platform), CpuResources(context), gatherer(context) {}

    void setPoints(std::shared_ptr<const PointSet> newPoints) override;
    void computeDistances(const Input& input, const PackedRange& range, Results& results) override;
    void quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs, double resolution,
                           uint16_t* steps) override;
    void computeTripletSums(const void* values, int numValues, const PackedRange& range, Results& results) override;

private:
    HostGather gatherer;
    std::shared_ptr<const PointSet> points;
};

class CpuSearchKernel : public SearchRowsKernel, CpuResources {
public:
    CpuSearchKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : SearchRowsKernel(platform), CpuResources(context) {}

    void initialize(int rowLength) override { length = rowLength; }
    void addRows(const uint8_t* newRows, int64_t count) override;
    void copyRows(uint8_t* destination) override;
    void search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) override;

private:
    int64_t length = 0;
    std::vector<uint8_t> rows;
};

} // namespace DensityPlugin
