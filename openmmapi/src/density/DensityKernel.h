#pragma once

// What a platform implements. Arguments arrive checked, but for the coordinates themselves and the size of results.

#include "DensitySettings.h"
#include "forces/Bias.h"
#include "geometry/Input.h"
#include "openmm/KernelImpl.h"
#include "openmmdensity/NeighborList.h"
#include <future>

namespace DensityPlugin {

/** What running averages accumulate for one particle. Sums about the first sample keep the variance accurate. */
struct SampleSums {
    double origin, sum, sumOfSquares, movingAverage;
};

/** What is wanted from one evaluation of a bias. */
struct BiasRequest {
    bool forces;
    bool energy;
    /** Whether an integrator is asking, in which case the host must not wait for the device. */
    bool withinStep;
};

class CalcDensityKernel : public OpenMM::KernelImpl {
public:
    static std::string Name() { return "DensityPluginCalcDensity"; }
    explicit CalcDensityKernel(const OpenMM::Platform& platform) : KernelImpl(Name(), platform) {}

    virtual void configure(std::shared_ptr<const DensitySettings> settings) = 0;
    /** Gives "values": float64, of input.stackShape({particles}). */
    virtual void computeValues(const Input& input, Results& results) = 0;
    /** See DensityForce::startValues. By default they are computed at once. */
    virtual std::shared_future<std::vector<double>> startValues(const Input& input) {
        std::vector<double> values;
        computeValues(input, VectorResults().bind("values", values));
        std::promise<std::vector<double>> promise;
        promise.set_value(std::move(values));
        return promise.get_future();
    }
    /**
     * Writes the grid of a single frame, if the platform has a kernel for this case, and returns whether it did.
     * The settings' particles are ignored.
     */
    virtual bool computeGrid(const Input& /*input*/, const Grid& /*grid*/, void* /*values*/) { return false; }

    /** Adds the values of a live input to the sums, or starts them afresh. It does not wait for the device. */
    virtual void addSample(const Input& input, const Averaging& averaging, bool isFirst) = 0;
    /** The sums of each particle, after at least one sample. */
    virtual std::vector<SampleSums> getSampleSums() = 0;

    /** First called while the Context is created, after configure(). Later calls change only values of parameters. */
    virtual void setBias(std::shared_ptr<const Bias> bias, bool periodic) = 0;
    /** Adds the bias to the Context's forces. Returns the energy, or 0 if it is added on the device. */
    virtual double addBias(const Input& input, const BiasRequest& request) = 0;
};

class CalcNeighborsKernel : public OpenMM::KernelImpl {
public:
    static std::string Name() { return "DensityPluginCalcNeighbors"; }
    explicit CalcNeighborsKernel(const OpenMM::Platform& platform) : KernelImpl(Name(), platform) {}

    virtual void configure(std::shared_ptr<const NeighborSettings> settings) = 0;
    /** Gives the arrays of a single frame's NeighborList. */
    virtual void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) = 0;
};

/** Calculations on pairs and triplets that are chosen by index, and not by distance. Ranges arrive with a count. */
class CalcPackedKernel : public OpenMM::KernelImpl {
public:
    static std::string Name() { return "DensityPluginCalcPacked"; }
    explicit CalcPackedKernel(const OpenMM::Platform& platform) : KernelImpl(Name(), platform) {}

    /** The particles and the sources are the same. */
    virtual void setPoints(std::shared_ptr<const PointSet> points) = 0;
    /** Gives "distances" for a single frame. */
    virtual void computeDistances(const Input& input, const PackedRange& range, Results& results) = 0;
    /** Writes the distance between each pair of atoms as floor(r / resolution + 1/2), at most 256, for every frame. */
    virtual void quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs, double resolution,
                                   uint16_t* steps) = 0;
    /** Gives "sums". It needs no points. */
    virtual void computeTripletSums(const void* values, int numValues, const PackedRange& range, Results& results) = 0;
};

class SearchRowsKernel : public OpenMM::KernelImpl {
public:
    static std::string Name() { return "DensityPluginSearchRows"; }
    explicit SearchRowsKernel(const OpenMM::Platform& platform) : KernelImpl(Name(), platform) {}

    virtual void initialize(int length) = 0;
    /** Either adds all the rows or throws. */
    virtual void addRows(const uint8_t* rows, int64_t count) = 0;
    virtual void copyRows(uint8_t* rows) = 0;
    /** Writes for each query its k smallest keys, ascending. A row's key is distance * 2^32 + index. */
    virtual void search(const uint8_t* queries, int64_t numQueries, int k, uint64_t* keys) = 0;
};

/** The names of the four kernels. */
std::vector<std::string> listKernelNames();

} // namespace DensityPlugin
