#pragma once

#include "Driver.h"

namespace DensityPlugin {

/**
 * Memory for results that stay on the device. OpenMM's CUDA context is not the primary one that PyTorch and CuPy use,
 * and dies with its Context. Blocks from the driver's virtual memory functions belong to no context, so both can use
 * them. Making one is slow, so blocks that come back are kept for the next query. Safe across threads.
 */
class SharedMemoryPool : public std::enable_shared_from_this<SharedMemoryPool> {
public:
    SharedMemoryPool(CUcontext context, CUdevice device, int ordinal)
        : context(context), device(device), ordinal(ordinal) {}
    ~SharedMemoryPool();
    SharedMemoryPool(const SharedMemoryPool&) = delete;
    SharedMemoryPool& operator=(const SharedMemoryPool&) = delete;

    std::shared_ptr<Memory> allocate(size_t bytes);
    std::shared_ptr<DeviceArray> share(std::shared_ptr<Memory> memory, const ArraySpec& spec);
    /** Waits for the default stream of the primary context, if that is in use. */
    void waitForDefaultStream() const;
    /** Called before OpenMM's context is destroyed. Blocks that are still in use are freed when they come back. */
    void close();

private:
    class Array;
    struct Block {
        CUdeviceptr address;
        size_t bytes;
    };

    Block create(size_t bytes) const;
    void takeBack(Block block);
    /** Runs a function with OpenMM's context current, or after close() the primary one. The mutex must be held. */
    void inAnyContext(const std::function<void()>& function) const;
    bool hasPrimaryContext() const;
    void inPrimaryContext(const std::function<void()>& function) const;
    void destroy(Block block) const;

    std::mutex mutex;
    CUcontext context;
    mutable std::once_flag primaryIsRetained;
    mutable CUcontext primary = nullptr;
    CUdevice device;
    int ordinal;
    std::vector<Block> kept;
};

} // namespace DensityPlugin
