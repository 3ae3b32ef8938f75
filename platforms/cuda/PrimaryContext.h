#pragma once

#include "Driver.h"

namespace DensityPlugin {

/** A GPU's primary context, in which PyTorch, CuPy and JAX work. Safe across threads. */
class PrimaryContext {
public:
    explicit PrimaryContext(CUdevice device) : device(device) {}
    ~PrimaryContext();
    PrimaryContext(const PrimaryContext&) = delete;
    PrimaryContext& operator=(const PrimaryContext&) = delete;

    /** Runs a function with the context current, which makes it if there is none. */
    CUresult run(const std::function<CUresult()>& function);
    void waitForDefaultStream();
    /** An event for all that the context's streams have queued, or null if that is done. It ends a graph's capture. */
    Event markAllStreams();
    /** Waits for the same, and leaves a capture alone. */
    void waitForAllStreams();

private:
    bool isActive() const;

    CUdevice device;
    std::once_flag isRetained;
    CUcontext context = nullptr;
};

/** While one exists, this thread may call what the capture of a graph forbids, but which does not touch its streams. */
class BesideCapture {
public:
    BesideCapture() { cuThreadExchangeStreamCaptureMode(&mode); }
    ~BesideCapture() { cuThreadExchangeStreamCaptureMode(&mode); }
    BesideCapture(const BesideCapture&) = delete;
    BesideCapture& operator=(const BesideCapture&) = delete;

private:
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
};

} // namespace DensityPlugin
