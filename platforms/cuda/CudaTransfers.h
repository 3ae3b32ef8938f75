#pragma once

#include "Driver.h"
#include "openmm/internal/ThreadPool.h"

namespace DensityPlugin {

/** Copies between ordinary host memory and the device, in pieces through page-locked memory, so that both sides work.
 */
class CudaTransfers {
public:
    CudaTransfers(CUcontext context, OpenMM::ThreadPool& threads) : context(context), threads(threads) {}

    /** Returns once `from` has been read. */
    void upload(CUdeviceptr to, const void* from, size_t bytes, CUstream stream);
    /** Returns once `to` has been written. */
    void download(void* to, CUdeviceptr from, size_t bytes, CUstream stream);
    void copyOnHost(void* to, const void* from, size_t bytes);

private:
    /** Copies pieces on several threads. This thread calls waitFor(piece) for each in turn before it may be copied. */
    void copyPieces(char* to, const char* from, size_t bytes, size_t pieceSize,
                    const std::function<void(size_t)>& waitFor);

    CUcontext context;
    OpenMM::ThreadPool& threads;
    /** Uploads fill one half of the ring while the device reads the other. */
    std::shared_ptr<void> ring;
    std::array<Event, 2> halfIsRead;
    size_t half = 0;
    std::shared_ptr<void> landing;
    size_t landingSize = 0;
    std::vector<Event> pieceHasLanded;
};

} // namespace DensityPlugin
