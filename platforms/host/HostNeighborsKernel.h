#pragma once

#include "HostGather.h"
#include "neighbors/NeighborsKernel.h"

namespace DensityPlugin {

class HostNeighborsKernel : public CalcNeighborsKernel {
public:
    HostNeighborsKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : CalcNeighborsKernel(platform), gatherer(context) {}

    void configure(std::shared_ptr<const NeighborSettings> newSettings) override {
        settings = std::move(newSettings);
        gatherer.setPoints(settings->points);
    }

protected:
    HostGather gatherer;
    std::shared_ptr<const NeighborSettings> settings;
};

} // namespace DensityPlugin
