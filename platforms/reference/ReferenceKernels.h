#pragma once

// The Reference platform: each definition as a plain loop over all pairs, in double precision.

#include "host/HostDensityKernel.h"

namespace DensityPlugin {

class ReferenceDensityKernel : public HostDensityKernel {
public:
    using HostDensityKernel::HostDensityKernel;

private:
    void evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) override;
    void addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice, const std::vector<double>& weights,
                       std::vector<Vec3>& forces) override;
};

class ReferenceNeighborsKernel : public HostNeighborsKernel {
public:
    using HostNeighborsKernel::HostNeighborsKernel;

    void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) override;
};

class ReferencePackedKernel : public HostPackedKernel {
public:
    using HostPackedKernel::HostPackedKernel;

    void quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs, double resolution,
                           uint16_t* steps) override;

private:
    void fillDistances(const std::vector<Vec3>& positions, const Lattice& lattice, const PackedRange& range,
                       void* distances) override;
    void fillTripletSums(const void* values, int numValues, const PackedRange& range, void* sums) override;
};

class ReferenceSearchKernel : public HostSearchKernel {
public:
    using HostSearchKernel::HostSearchKernel;

    void search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) override;
};

} // namespace DensityPlugin
