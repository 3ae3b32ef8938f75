#pragma once

#include "PrimaryContext.h"
#include <condition_variable>
#include <deque>

namespace DensityPlugin {

/**
 * Memory for results that stay on the device. OpenMM's CUDA context is not the primary one that PyTorch and CuPy use,
 * and dies with its Context. Blocks from the driver's virtual memory functions belong to no context, so both can use
 * them. Making one is slow, so blocks that come back are kept for the next query. Safe across threads.
 *
 * A consumer drops its tensor as soon as it has queued its kernels, and may be capturing a graph. So a block that was
 * lent comes back with no call to the driver. The next query marks the consumer's streams, and the block is used again
 * once they have passed that mark. If it is not to be kept, a thread waits for them and frees it.
 */
class SharedMemoryPool : public std::enable_shared_from_this<SharedMemoryPool> {
public:
    static std::shared_ptr<SharedMemoryPool> create(CUcontext context, CUdevice device, int ordinal);

    std::shared_ptr<Memory> allocate(size_t bytes);
    std::shared_ptr<DeviceArray> share(std::shared_ptr<Memory> memory, const ArraySpec& spec);
    /** Waits for the default stream of the primary context, if that is in use. */
    void waitForDefaultStream() { primary.waitForDefaultStream(); }
    /** What all the pools of this GPU keep, and would give up in retryWithRoom(). */
    size_t countIdleBytes() const;
    /** Calls a function that allocates. If the GPU is full, empties its pools and calls that again. */
    CUresult retryWithRoom(const std::function<CUresult()>& allocation) const;
    /** Called before OpenMM's context is destroyed. Blocks that are still in use are freed when they come back. */
    void close();

private:
    class Array;
    struct Block {
        CUdeviceptr address = 0;
        size_t bytes = 0;
        /** Whether another library's kernels may still use it, and a mark behind them once one has been made. */
        bool isLent = false;
        Event mark;
    };
    using Lock = std::unique_lock<std::mutex>;

    SharedMemoryPool(CUcontext context, CUdevice device, int ordinal);
    std::vector<std::shared_ptr<SharedMemoryPool>> listPools() const;
    Block createBlock(size_t bytes);
    void takeBack(const Block& block);
    /** The body of the thread that frees `leaving`. */
    void freeLeaving();

    // These need the mutex.
    std::optional<Block> takeKept(size_t bytes);
    void followLoans();
    /** Keeps at most this many bytes, and few blocks. It waits only a moment for those that are lent. */
    void trim(Lock& lock, size_t mostBytes);
    size_t countKeptBytes() const;
    /** Runs a function with OpenMM's context current, or after close() the primary one. */
    CUresult inAnyContext(const std::function<CUresult()>& function);
    void destroy(const Block& block) const;

    std::mutex mutex;
    CUcontext context;
    PrimaryContext primary;
    int ordinal;
    size_t mostKeptBytes;
    /** The oldest first. */
    std::deque<Block> kept, leaving;
    std::condition_variable haveLeft;
};

} // namespace DensityPlugin
