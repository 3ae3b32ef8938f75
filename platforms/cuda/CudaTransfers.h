#pragma once

#include "Driver.h"
#include "HostCopier.h"

namespace DensityPlugin {

/** Copies between ordinary host memory and the device, in pieces through page-locked memory, so that both sides work.
 */
class CudaTransfers {
public:
    /** `numThreads` may work on the host, the caller among them. */
    CudaTransfers(CUcontext context, int numThreads);

    /** Returns once `from` has been read. */
    void upload(CUdeviceptr to, const void* from, size_t bytes, CUstream stream);
    /** The same on a stream of its own, which `stream` then waits for. See Device::uploadAhead. */
    void uploadAhead(CUdeviceptr to, const void* from, size_t bytes, CUstream stream);
    /** See Device::stage. */
    Memory* stage(const void* from, size_t bytes, CUstream stream);
    /** Returns once `to` has been written. */
    void download(void* to, CUdeviceptr from, size_t bytes, CUstream stream);
    void copyOnHost(void* to, const void* from, size_t bytes);
    void expectCopy(size_t bytes);

private:
    /** Has the system provide the pages of a new array while the device is still at work. */
    void touchPages(char* array, size_t bytes);

    CUcontext context;
    /** The second has more threads, for large results, whose new pages the system must first provide. */
    HostCopier copier, largeCopier;
    /** Uploads fill one half of the ring while the device reads the other. */
    std::shared_ptr<void> ring;
    std::array<Event, 2> halfIsRead;
    size_t half = 0;
    std::shared_ptr<CUstream_st> ahead;
    /** Where the main stream was at the last call of uploadAhead(), and the end of that call's copy. */
    Event lastCall, hasArrived;
    std::optional<CudaMemory> staged;
    std::shared_ptr<void> landing;
    size_t landingSize = 0;
    std::vector<Event> pieceHasLanded;
};

} // namespace DensityPlugin
