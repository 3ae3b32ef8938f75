#pragma once

#include "Gather.h"

namespace DensityPlugin {

/**
 * A chain of kernels that starts with gather, kept so that it can be queued again while nothing but a live Context's
 * positions has changed. That spares the host the planning and the arguments, on which a simulation would wait.
 *
 * The calls that take an Input belong inside Gather::queue().
 */
class RepeatedKernels {
public:
    RepeatedKernels(Device& device, Gather& gather) : device(device), gather(gather) {}

    bool areRight(const Input& input) const {
        return kernels && input.isLive() && gather.describeLiveRun(input) == run;
    }
    /** Queues the kept kernels if they are still right, and returns whether it did. */
    bool repeat(const Input& input) {
        if (!areRight(input))
            return false;
        device.repeat(kernels);
        return true;
    }
    /** Calls a function that queues the kernels, and keeps them if that is possible. */
    void record(const Input& input, const std::function<void()>& enqueue) {
        forget();
        if (!input.isLive())
            return enqueue();
        kernels = device.record(enqueue);
        run = gather.describeLiveRun(input);
    }
    /** Needed when an argument changes that gather does not know of. */
    void forget() { kernels = nullptr; }
    const Device::Recording& getKept() const { return kernels; }
    /** Whether nothing else has been gathered since, so that the buffers hold what these kernels wrote. */
    bool wasLast() const { return gather.getRunNumber() == run.number; }

private:
    Device& device;
    Gather& gather;
    Device::Recording kernels;
    LiveRun run;
};

} // namespace DensityPlugin
