#pragma once

// Small owners of the CUDA driver's objects.

#include "runtime/Device.h"
#include "support/Errors.h"
#include <cuda.h>

namespace DensityPlugin {

inline void check(CUresult result, const char* action) {
    if (result == CUDA_SUCCESS)
        return;
    const char* reason = "unknown error";
    cuGetErrorString(result, &reason);
    fail("CUDA could not ", action, ": ", reason);
}

inline void checkAllocation(CUresult result, size_t bytes) {
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        fail("the GPU has no room for another ", bytes, " bytes of memory; free some, or ask for a smaller result");
    check(result, "allocate memory");
}

/** Makes a CUDA context current for a while. */
class Current {
public:
    explicit Current(CUcontext context) { cuCtxPushCurrent(context); }
    ~Current() { cuCtxPopCurrent(nullptr); }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
};

/** Destroys a driver object in its context. */
template <class Object>
std::shared_ptr<Object> ownIn(CUcontext context, Object* object, CUresult (*destroy)(Object*)) {
    return {object, [context, destroy](Object* owned) {
                const Current current(context);
                destroy(owned);
            }};
}

using Event = std::shared_ptr<CUevent_st>;

inline Event makeEvent(CUcontext context) {
    CUevent event = nullptr;
    check(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event");
    return ownIn(context, event, cuEventDestroy);
}

/** Page-locked host memory, which kernels can use at the same address. */
inline std::shared_ptr<void> allocatePinned(CUcontext context, size_t bytes) {
    void* data = nullptr;
    check(cuMemHostAlloc(&data, bytes, CU_MEMHOSTALLOC_DEVICEMAP), "allocate page-locked memory");
    return ownIn(context, data, cuMemFreeHost);
}

/** Memory at a device address. `owner` frees it. */
class CudaMemory : public Memory {
public:
    CudaMemory(CUdeviceptr address, size_t bytes, std::shared_ptr<void> owner)
        : Memory(bytes), address(address), owner(std::move(owner)) {}

    CUdeviceptr address;
    std::shared_ptr<void> owner;
};

inline CudaMemory& unwrap(Memory& memory) {
    return static_cast<CudaMemory&>(memory);
}

} // namespace DensityPlugin
