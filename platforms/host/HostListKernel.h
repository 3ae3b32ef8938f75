#pragma once

#include "HostList.h"
#include "neighbors/NeighborsKernel.h"

namespace DensityPlugin {

/** `Interface` is a ListKernel. */
template <class Interface>
class HostListKernel : public Interface {
public:
    HostListKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : Interface(platform), gatherer(context) {}

    void configure(std::shared_ptr<const NeighborSettings> newSettings) override {
        settings = std::move(newSettings);
        gatherer.setPoints(settings->points);
    }

    void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) override {
        HostList list(input, *settings, gatherer, positions, fields, results);
        fill(list);
    }

protected:
    virtual void fill(HostList& list) = 0;

private:
    HostGather gatherer;
    std::shared_ptr<const NeighborSettings> settings;
    std::vector<Vec3> positions;
};

} // namespace DensityPlugin
