#pragma once

#include "PairSearch.h"

namespace DensityPlugin {

/** Some consecutive systems of an Input. Its slot is that of its mark and of its faults. */
struct Batch {
    int64_t first;
    int size, slot;
};

/** What a consumer does with each batch. */
struct BatchWork {
    Use use;
    /** Whether later batches may be queued before one is collected. Each is then uploaded while the last is worked on.
     */
    bool overlaps;
    /** The most systems that a batch may have, if it starts at this one. */
    std::function<int(int64_t first)> countSystems;
    /** Places the batch and launches its kernels. See Gather::queue(). */
    std::function<void(const Batch&)> queue;
    /** Comes when those have finished, and have found no fault. It may be empty. */
    std::function<void(const Batch&)> collect;
};

/** The one scheduler: takes the systems from `first` up to `end` through the device, in order. */
void forEachBatch(Device& device, PairSearch& points, const Input& input, int64_t first, int64_t end,
                  const BatchWork& work);

} // namespace DensityPlugin
