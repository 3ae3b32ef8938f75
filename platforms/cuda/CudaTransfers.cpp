#include "CudaTransfers.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

constexpr size_t HALF_RING = 4 << 20;
constexpr size_t DOWNLOAD_PIECE = 512 << 10;
constexpr size_t LARGEST_LANDING = 32 << 20;
/** The driver's own buffers are quicker than the ring for a smaller upload. */
constexpr size_t SMALLEST_RING_UPLOAD = 1536 << 10;
/** One thread copies less than this sooner than it can wake others. */
constexpr size_t SMALLEST_SHARED_COPY = 512 << 10;
constexpr size_t HOST_PIECE = 64 << 10;
constexpr size_t PAGE = 4096, HUGE_PAGE = 2 << 20;
constexpr int MOST_COPYING_THREADS = 8, MOST_THREADS_FOR_LARGE = 16;

void copyPiece(char* to, const char* from, size_t bytes, size_t piece) {
    const size_t offset = piece * HOST_PIECE;
    std::memcpy(to + offset, from + offset, std::min(HOST_PIECE, bytes - offset));
}

} // namespace

CudaTransfers::CudaTransfers(CUcontext context, int numThreads)
    : context(context), copier(std::min(numThreads, MOST_COPYING_THREADS) - 1),
      largeCopier(std::min(numThreads, MOST_THREADS_FOR_LARGE) - 1) {}

void CudaTransfers::upload(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
    if (bytes < SMALLEST_RING_UPLOAD) {
        if (bytes > 0)
            check(cuMemcpyHtoDAsync(to, from, bytes, stream), "upload");
        return;
    }
    if (!ring) {
        halfIsRead = {makeEvent(context), makeEvent(context)};
        ring = allocatePinned(context, 2 * HALF_RING);
    }
    for (size_t done = 0; done < bytes; done += HALF_RING, half ^= 1) {
        const size_t size = std::min(HALF_RING, bytes - done);
        char* stage = static_cast<char*>(ring.get()) + half * HALF_RING;
        check(cuEventSynchronize(halfIsRead.at(half).get()), "upload");
        copyOnHost(stage, static_cast<const char*>(from) + done, size);
        check(cuMemcpyHtoDAsync(to + done, stage, size, stream), "upload");
        check(cuEventRecord(halfIsRead.at(half).get(), stream), "upload");
    }
}

void CudaTransfers::uploadAhead(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
    if (!ahead) {
        lastCall = makeEvent(context);
        hasArrived = makeEvent(context);
        CUstream created = nullptr;
        check(cuStreamCreate(&created, CU_STREAM_NON_BLOCKING), "create a stream");
        ahead = ownIn(context, created, cuStreamDestroy);
    }
    check(cuStreamWaitEvent(ahead.get(), lastCall.get(), 0), "wait for an event");
    check(cuEventRecord(lastCall.get(), stream), "record an event");
    upload(to, from, bytes, ahead.get());
    check(cuEventRecord(hasArrived.get(), ahead.get()), "record an event");
    check(cuStreamWaitEvent(stream, hasArrived.get(), 0), "wait for an event");
}

Memory* CudaTransfers::stage(const void* from, size_t bytes, CUstream stream) {
    // The gain comes from copying on several threads. A stream that is still at work may not have read the last copy.
    if (bytes < SMALLEST_SHARED_COPY || bytes >= SMALLEST_RING_UPLOAD || cuStreamQuery(stream) != CUDA_SUCCESS)
        return nullptr;
    if (!staged) {
        const std::shared_ptr<void> pinned = allocatePinned(context, SMALLEST_RING_UPLOAD);
        staged.emplace(reinterpret_cast<CUdeviceptr>(pinned.get()), SMALLEST_RING_UPLOAD, pinned);
    }
    copyOnHost(staged->owner.get(), from, bytes);
    return &*staged;
}

void CudaTransfers::download(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
    if (bytes == 0)
        check(cuStreamSynchronize(stream), "run the kernels");
    if (landingSize < std::min(bytes, LARGEST_LANDING)) {
        const size_t size = std::min(divideUp(2 * bytes, DOWNLOAD_PIECE) * DOWNLOAD_PIECE, LARGEST_LANDING);
        landing = allocatePinned(context, size);
        while (pieceHasLanded.size() < size / DOWNLOAD_PIECE)
            pieceHasLanded.push_back(makeEvent(context));
        landingSize = size;
    }
    auto* stage = static_cast<char*>(landing.get());
    const bool isLarge = bytes >= LARGEST_LANDING;
    HostCopier& threads = isLarge ? largeCopier : copier;
    for (size_t done = 0; done < bytes; done += LARGEST_LANDING) {
        const size_t size = std::min(LARGEST_LANDING, bytes - done);
        for (size_t offset = 0; offset < size; offset += DOWNLOAD_PIECE) {
            check(cuMemcpyDtoHAsync(stage + offset, from + done + offset, std::min(DOWNLOAD_PIECE, size - offset),
                                    stream),
                  "download");
            check(cuEventRecord(pieceHasLanded[offset / DOWNLOAD_PIECE].get(), stream), "download");
        }
        if (done == 0 && isLarge)
            touchPages(static_cast<char*>(to), bytes);
        CUresult result = CUDA_SUCCESS;
        const auto waitFor = [&](size_t piece) {
            if (result == CUDA_SUCCESS && piece * HOST_PIECE % DOWNLOAD_PIECE == 0)
                result = cuEventSynchronize(pieceHasLanded[piece * HOST_PIECE / DOWNLOAD_PIECE].get());
            if (piece == 0 && size >= SMALLEST_SHARED_COPY)
                threads.wake();
        };
        threads.run(divideUp(size, HOST_PIECE), waitFor,
                    [&](size_t piece) { copyPiece(static_cast<char*>(to) + done, stage, size, piece); });
        check(result, "run the kernels or download their result");
    }
}

void CudaTransfers::touchPages(char* array, size_t bytes) {
    largeCopier.wake();
    largeCopier.run(
        divideUp(bytes, HUGE_PAGE), [](size_t) {},
        [&](size_t piece) {
            for (size_t offset = piece * HUGE_PAGE; offset < std::min(bytes, (piece + 1) * HUGE_PAGE); offset += PAGE)
                array[offset] = 0;
        });
}

void CudaTransfers::expectCopy(size_t bytes) {
    if (bytes >= SMALLEST_SHARED_COPY)
        copier.wake();
}

void CudaTransfers::copyOnHost(void* to, const void* from, size_t bytes) {
    expectCopy(bytes);
    copier.run(
        divideUp(bytes, HOST_PIECE), [](size_t) {},
        [&](size_t piece) { copyPiece(static_cast<char*>(to), static_cast<const char*>(from), bytes, piece); });
}

} // namespace DensityPlugin
