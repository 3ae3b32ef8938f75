#pragma once

#include "pairs/Batches.h"
#include "runtime/DeviceKernel.h"
#include "statistics/StatisticsKernels.h"
#include <algorithm>

namespace DensityPlugin {

/** What the statistics share on a GPU: their settings, and a search that takes a batch of frames at a time. */
template <class Interface>
class DeviceStatistics : public DeviceKernel<Interface> {
public:
    using DeviceKernel<Interface>::DeviceKernel;

    void configure(std::shared_ptr<const typename Interface::Settings> newSettings) override {
        const DeviceScope scope(*this->device);
        settings = std::move(newSettings);
        points.setPoints(settings->points);
        points.gather.setPoints(settings->gathered);
        uploadSettings();
    }

    void open(const Input& input) override {
        const DeviceScope scope(*this->device);
        points.followSystems(settings->points, input);
    }

protected:
    virtual void uploadSettings() = 0;

    /**
     * Sorts these systems into cells a batch at a time, and queues `reduce` for each. findCleared() gives what a batch
     * needs set to zero first. Batches overlap unless they are collected.
     */
    void search(const Input& input, int64_t first, int64_t end, const std::function<Cleared(const Batch&)>& findCleared,
                const std::function<void(const Batch&)>& reduce,
                const std::function<void(const Batch&)>& collect = {}) {
        const auto countSystems = [&](int64_t system) { return Gather::countBatch(input, system); };
        const auto queue = [&](const Batch& batch) {
            points.placeInCells(input, batch.first, batch.size, settings->cutoff, CellOrder::Any, batch.slot,
                                findCleared(batch));
            reduce(batch);
        };
        // In a periodic box it does not matter which image of an atom the Context has.
        forEachBatch(*this->device, points, input, first, end, {Use::AnyImage, !collect, countSystems, queue, collect});
    }

    std::shared_ptr<const typename Interface::Settings> settings;
    PairSearch points{*this->device, false};
};

} // namespace DensityPlugin
