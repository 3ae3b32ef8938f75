#pragma once

#include "NeighborSettings.h"
#include "geometry/Input.h"
#include "openmm/KernelImpl.h"

namespace DensityPlugin {

/** Makes one kind of list. */
class ListKernel : public OpenMM::KernelImpl {
public:
    using KernelImpl::KernelImpl;

    virtual void configure(std::shared_ptr<const NeighborSettings> settings) = 0;
    /** Gives the arrays that Analyzer::neighbors() describes, for a frame, a batch of systems or a stack. */
    virtual void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) = 0;
};

/** Rows of all that lies within the cutoff, as PairJudge defines them. */
class CalcNeighborsKernel : public ListKernel {
public:
    static std::string Name() { return "DensityPluginCalcNeighbors"; }
    explicit CalcNeighborsKernel(const OpenMM::Platform& platform) : ListKernel(Name(), platform) {}
};

/** Rows of the k nearest, as NearestRow defines them. */
class CalcNearestKernel : public ListKernel {
public:
    static std::string Name() { return "DensityPluginCalcNearest"; }
    explicit CalcNearestKernel(const OpenMM::Platform& platform) : ListKernel(Name(), platform) {}
};

/** Turns a list on a GPU into the forms that models take. Only a platform that has DeviceArrays has this kernel. */
class CalcListFormsKernel : public OpenMM::KernelImpl {
public:
    static std::string Name() { return "DensityPluginCalcListForms"; }
    explicit CalcListFormsKernel(const OpenMM::Platform& platform) : KernelImpl(Name(), platform) {}

    /** Gives "edgeIndex", int64, 2 x entries. */
    virtual void computeEdgeIndex(const DeviceList& list, Results& results) = 0;
    /** The length of the longest row, or 0 if there are none. */
    virtual int64_t findLongestRow(const DeviceList& list) = 0;
    /** Gives "padded", int32, rows x width. No row is longer than `width`. */
    virtual void computePadded(const DeviceList& list, int64_t width, Results& results) = 0;
};

} // namespace DensityPlugin
