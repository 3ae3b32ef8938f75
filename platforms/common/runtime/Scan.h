#pragma once

#include "Buffer.h"

namespace DensityPlugin {

/** Turns 64-bit counts into starts. See scan.cc. */
class Scan {
public:
    explicit Scan(Device& device) : device(device) {}

    /** Queues the kernels, which write `length` + 1 starts. */
    void run(Memory& counts, int length, Memory& starts);
    /** The last of the starts. The kernels must have been waited for. */
    int64_t getTotal() { return *total.read<int64_t>(); }

private:
    Device& device;
    Buffer segmentSums{device}, total{device, Buffer::Kind::Mapped};
};

} // namespace DensityPlugin
