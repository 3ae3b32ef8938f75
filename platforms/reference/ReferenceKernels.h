#pragma once

// The Reference platform: each definition as a plain loop over all pairs, in double precision.

#include "openmmdensity/internal/HostKernels.h"

namespace DensityPlugin {

class ReferenceDensityKernel : public HostDensityKernel {
public:
    using HostDensityKernel::HostDensityKernel;

private:
    void evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) override;
    void addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice, const std::vector<double>& weights,
                       std::vector<Vec3>& forces) override;
};

class ReferenceNeighborsKernel : public CalcNeighborsKernel {
public:
    ReferenceNeighborsKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcNeighborsKernel(platform), gatherer(context) {}

    void setJob(std::shared_ptr<const NeighborJob> newJob) override;
    void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) override;

private:
    HostGather gatherer;
    std::shared_ptr<const NeighborJob> job;
};

class ReferencePackedKernel : public CalcPackedKernel {
public:
    ReferencePackedKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcPackedKernel(platform), gatherer(context) {}

    void setPoints(std::shared_ptr<const PointSet> newPoints) override;
    void computeDistances(const Input& input, const PackedRange& range, Results& results) override;
    void quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs, double resolution,
                           uint16_t* steps) override;
    void computeTripletSums(const void* values, int numValues, const PackedRange& range, Results& results) override;

private:
    HostGather gatherer;
    std::shared_ptr<const PointSet> points;
};

class ReferenceSearchKernel : public SearchRowsKernel {
public:
    ReferenceSearchKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& /*context*/)
        : SearchRowsKernel(platform) {}

    void initialize(int rowLength) override { length = rowLength; }
    void addRows(const uint8_t* newRows, int64_t count) override;
    void copyRows(uint8_t* destination) override;
    void search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) override;

private:
    int64_t length = 0;
    std::vector<uint8_t> rows;
};

} // namespace DensityPlugin
