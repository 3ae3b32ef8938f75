#pragma once

#include "openmmdensity/Interrupt.h"
#include "pairs/PairSearch.h"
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

protected:
    struct Batch {
        int64_t first;
        int size, slot;
    };

    virtual void uploadSettings() = 0;

    /** The batch that starts at a frame, and does not reach frame `end`. */
    static Batch startBatch(const Input& input, int64_t first, int64_t end, int slot) {
        return {first, static_cast<int>(std::min<int64_t>(Gather::getBatchSize(input, 0), end - first)), slot};
    }

    /** Queues the sorting of a batch into cells, and then whatever `reduce` launches. */
    void search(const Input& input, const Batch& batch, Cleared cleared, const std::function<void()>& reduce) {
        // In a periodic box it does not matter which image of an atom the Context has.
        points.gather.queue(input, Use::OnceWithAnyImage, [&] {
            points.placeInCells(input, batch.first, batch.size, settings->cutoff, CellOrder::Any, batch.slot, cleared);
            reduce();
            this->device->mark(batch.slot);
        });
    }

    /** Waits for a batch, and fails if it had a bad position or box. */
    void await(const Input& input, const Batch& batch) {
        this->device->waitForMark(batch.slot);
        points.requireFinite(input, batch.first, batch.size, batch.slot);
        InterruptScope::check();
    }

    /** Searches some frames, and uploads each batch while the device works on the last. It clears only at the start. */
    void searchAll(const Input& input, int64_t first, int64_t end, Cleared cleared,
                   const std::function<void(const Batch&)>& reduce) {
        Batch batch = startBatch(input, first, end, 0);
        search(input, batch, cleared, [&] { reduce(batch); });
        while (batch.first + batch.size < end) {
            const Batch next = startBatch(input, batch.first + batch.size, end, batch.slot ^ 1);
            search(input, next, {}, [&] { reduce(next); });
            await(input, batch);
            batch = next;
        }
        await(input, batch);
    }

    std::shared_ptr<const typename Interface::Settings> settings;
    PairSearch points{*this->device, false};
};

} // namespace DensityPlugin
