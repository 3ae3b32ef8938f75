#include "PrimaryContext.h"

// Drivers before CUDA 12.5 lack this, and then its address is null.
extern "C" CUresult cuCtxRecordEvent(CUcontext, CUevent) __attribute__((weak)); // NOLINT(readability-*)

namespace DensityPlugin {

PrimaryContext::~PrimaryContext() {
    if (context != nullptr)
        cuDevicePrimaryCtxRelease(device);
}

bool PrimaryContext::isActive() const {
    unsigned int flags = 0;
    int active = 0;
    return cuDevicePrimaryCtxGetState(device, &flags, &active) == CUDA_SUCCESS && active != 0;
}

// The context is kept, since making and destroying it for each download would take a large part of a second.
CUresult PrimaryContext::run(const std::function<CUresult()>& function) {
    std::call_once(isRetained, [&] { cuDevicePrimaryCtxRetain(&context, device); });
    if (context == nullptr)
        return CUDA_ERROR_INVALID_CONTEXT;
    const Current current(context);
    return function();
}

void PrimaryContext::waitForDefaultStream() {
    if (isActive())
        check(run([] { return cuStreamSynchronize(CU_STREAM_LEGACY); }), "wait for the input");
}

Event PrimaryContext::markAllStreams() {
    Event event;
    const auto mark = [&] {
        if (cuCtxRecordEvent == nullptr)
            return cuCtxSynchronize();
        event = makeEvent(context);
        return cuCtxRecordEvent(context, event.get());
    };
    if (isActive())
        check(run(mark), "follow the streams that used an earlier result");
    return event;
}

// Synchronizing with the context would invalidate a capture in any thread. Freeing memory waits for the same work, as
// it must for a kernel that still reads that memory, and does not.
void PrimaryContext::waitForAllStreams() {
    constexpr size_t PAGE = 2 << 20;
    if (isActive())
        run([] {
            const BesideCapture beside;
            CUdeviceptr page = 0;
            return cuMemAlloc(&page, PAGE) == CUDA_SUCCESS ? cuMemFree(page) : cuCtxSynchronize();
        });
}

} // namespace DensityPlugin
