#pragma once

// The platform-independent half of each query, shared by the Forces and the Analyzer. Each class keeps its kernels,
// and hands them new settings only when they differ from those of the last call.

#include "DensityKernel.h"
#include "openmm/Kernel.h"
#include "openmmdensity/Fingerprint.h"

namespace DensityPlugin {

/** A kernel that is created when it is first used. */
template <class Interface>
class LazyKernel {
public:
    explicit LazyKernel(OpenMM::ContextImpl& context) : context(context) {}
    Interface* operator->() {
        if (impl == nullptr) {
            kernel = context.getPlatform().createKernel(Interface::Name(), context);
            impl = &kernel.getAs<Interface>();
        }
        return impl;
    }

private:
    OpenMM::ContextImpl& context;
    OpenMM::Kernel kernel;
    Interface* impl = nullptr;
};

class DensityQueries {
public:
    explicit DensityQueries(OpenMM::ContextImpl& context) : kernel(context), probeKernel(context) {}

    /** Returns whether anything changed. If it throws, nothing did. */
    bool configure(const Measure& measure, const Selection& selection, int numAtoms);
    const DensitySettings& getSettings() const { return *settings; }
    /** The kernel that has the settings. */
    LazyKernel<CalcDensityKernel>& getKernel() { return kernel; }
    void computeAt(const Input& input, const std::vector<Vec3>& points, Results& results);
    void computeOnGrid(const Input& input, const Grid& grid, Results& results);

private:
    void prepareProbes(int count);
    void computeGridByPoints(const Input& frame, const Grid& grid, void* values);

    LazyKernel<CalcDensityKernel> kernel, probeKernel;
    Selection selection;
    std::shared_ptr<const DensitySettings> settings, probeSettings;
};

class NeighborQueries {
public:
    explicit NeighborQueries(OpenMM::ContextImpl& context) : kernel(context) {}

    void configure(double cutoff, bool half, const Selection& selection, int numAtoms);
    const Selection& getSelection() const { return selection; }
    const NeighborSettings& getSettings() const { return *settings; }
    void compute(const Input& input, const NeighborFields& fields, Results& results);

private:
    LazyKernel<CalcNeighborsKernel> kernel;
    Selection selection;
    std::shared_ptr<const NeighborSettings> settings;
};

class PackedQueries {
public:
    explicit PackedQueries(OpenMM::ContextImpl& context) : kernel(context) {}

    void computeDistances(const Input& input, const Selection& selection, const PackedRange& range, Results& results);
    void computeFingerprints(const Input& input, const Selection& selection, const FingerprintFormat& format,
                             Results& results);
    void computeTripletSums(const void* values, int64_t numValues, const PackedRange& range, Results& results);

private:
    void configure(const Selection& selection, int numAtoms);

    LazyKernel<CalcPackedKernel> kernel;
    std::optional<std::vector<int>> particles;
    std::shared_ptr<const PointSet> points;
};

} // namespace DensityPlugin
