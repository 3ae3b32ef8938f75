#pragma once

// What the Reference and CPU platforms share: everything but the loops over pairs.

#include "density/DensityKernel.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

/** Gather on the host: the positions of one frame by atom index, followed by the probes. */
class HostGather {
public:
    explicit HostGather(OpenMM::ContextImpl& context) : context(context) {}

    void setPoints(const PointSet& points) { usedAtoms = points.listUsedAtoms(); }
    /** Fills in the atoms in use, and fails if one of them is not finite. Safe across threads. */
    void gather(const Input& input, int64_t frame, std::vector<Vec3>& positions) const;

private:
    OpenMM::ContextImpl& context;
    std::vector<int> usedAtoms;
};

/** One element of CalcPackedKernel::quantizeDistances. */
inline uint16_t quantizeDistance(const Vec3& vector, double resolution) {
    return static_cast<uint16_t>(std::min(std::floor(std::sqrt(vector.dot(vector)) / resolution + 0.5), 256.0));
}

class HostDensityKernel : public CalcDensityKernel {
public:
    HostDensityKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcDensityKernel(platform), context(context), gatherer(context) {}

    void configure(std::shared_ptr<const DensitySettings> newSettings) override;
    void computeValues(const Input& input, Results& results) override;
    void addSample(const Input& input, const Averaging& averaging, bool isFirst) override;
    std::vector<SampleSums> getSampleSums() override { return sums; }
    void setBias(std::shared_ptr<const Bias> newBias, bool /*periodic*/) override { bias = std::move(newBias); }
    double addBias(const Input& input, const BiasRequest& request) override;

protected:
    /** Writes the value of each particle. */
    virtual void evaluate(const std::vector<Vec3>& positions, const Lattice& lattice, double* values) = 0;
    /** Writes the values of every frame. By default it gathers and evaluates them one after another. */
    virtual void evaluateFrames(const Input& input, double* values);
    /** For particle k and each of its sources, adds weights[k] * slope * (x_j - x_i) to i's force, and the opposite to
     * j's. */
    virtual void addPairForces(const std::vector<Vec3>& positions, const Lattice& lattice,
                               const std::vector<double>& weights, std::vector<Vec3>& forces) = 0;

    OpenMM::ContextImpl& context;
    HostGather gatherer;
    std::shared_ptr<const DensitySettings> settings;

private:
    std::vector<Vec3> framePositions;
    std::vector<SampleSums> sums;
    std::shared_ptr<const Bias> bias;
};

class HostNeighborsKernel : public CalcNeighborsKernel {
public:
    HostNeighborsKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcNeighborsKernel(platform), gatherer(context) {}

    void configure(std::shared_ptr<const NeighborSettings> newSettings) override;

protected:
    HostGather gatherer;
    std::shared_ptr<const NeighborSettings> settings;
};

class HostPackedKernel : public CalcPackedKernel {
public:
    HostPackedKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcPackedKernel(platform), gatherer(context) {}

    void setPoints(std::shared_ptr<const PointSet> newPoints) override;
    void computeDistances(const Input& input, const PackedRange& range, Results& results) override;
    void computeTripletSums(const void* values, int numValues, const PackedRange& range, Results& results) override;

protected:
    /** These fill a range that is not empty. The untyped arrays have the range's type. */
    virtual void fillDistances(const std::vector<Vec3>& positions, const Lattice& lattice, const PackedRange& range,
                               void* distances) = 0;
    virtual void fillTripletSums(const void* values, int numValues, const PackedRange& range, void* sums) = 0;

    HostGather gatherer;
    std::shared_ptr<const PointSet> points;
};

class HostSearchKernel : public SearchRowsKernel {
public:
    HostSearchKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& /*context*/) : SearchRowsKernel(platform) {}

    void initialize(int rowLength) override { length = rowLength; }
    void addRows(const uint8_t* newRows, int64_t count) override;
    void copyRows(uint8_t* destination) override { std::copy(rows.begin(), rows.end(), destination); }

protected:
    int64_t length = 0;
    std::vector<uint8_t> rows;
};

} // namespace DensityPlugin
