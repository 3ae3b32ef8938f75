#include "Batches.h"
#include "openmmdensity/Interrupt.h"
#include <deque>

namespace DensityPlugin {

void forEachBatch(Device& device, PairSearch& points, const Input& input, int64_t first, int64_t end,
                  const BatchWork& work) {
    const size_t numSlots = work.overlaps ? NUM_BATCH_SLOTS : 1;
    std::deque<Batch> underWay;
    for (size_t number = 0; first < end || !underWay.empty(); InterruptScope::check()) {
        if (first < end && underWay.size() < numSlots) {
            const auto size = static_cast<int>(std::min<int64_t>(work.countSystems(first), end - first));
            const Batch& batch = underWay.emplace_back(Batch{first, size, static_cast<int>(number++ % numSlots)});
            points.gather.queue(input, work.use, [&] {
                work.queue(batch);
                device.mark(batch.slot);
            });
            first += size;
        } else {
            const Batch& batch = underWay.front();
            device.waitForMark(batch.slot);
            points.requireFinite(input, batch.first, batch.size, batch.slot);
            if (work.collect)
                work.collect(batch);
            underWay.pop_front();
        }
    }
}

} // namespace DensityPlugin
