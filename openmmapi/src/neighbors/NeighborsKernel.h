#pragma once

#include "NeighborSettings.h"
#include "geometry/Input.h"
#include "openmm/KernelImpl.h"
#include "openmmdensity/NeighborList.h"

namespace DensityPlugin {

class CalcNeighborsKernel : public OpenMM::KernelImpl {
public:
    static std::string Name() { return "DensityPluginCalcNeighbors"; }
    explicit CalcNeighborsKernel(const OpenMM::Platform& platform) : KernelImpl(Name(), platform) {}

    virtual void configure(std::shared_ptr<const NeighborSettings> settings) = 0;
    /** Gives the arrays of a single frame's NeighborList. */
    virtual void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) = 0;
};

} // namespace DensityPlugin
