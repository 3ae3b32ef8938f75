#include "CudaTransfers.h"
#include <atomic>

namespace DensityPlugin {

namespace {

constexpr size_t HALF_RING = 4 << 20;
constexpr size_t DOWNLOAD_PIECE = 512 << 10;
constexpr size_t LARGEST_LANDING = 32 << 20;
/** One thread copies less than this sooner than others can be woken. */
constexpr size_t SMALLEST_SHARED_COPY = 1536 << 10;
constexpr size_t HOST_PIECE = 128 << 10;
constexpr int MOST_COPYING_THREADS = 7;

} // namespace

void CudaTransfers::upload(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
    // With one thread, the driver's own staging is the fastest.
    if (bytes < SMALLEST_SHARED_COPY) {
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
    for (size_t done = 0; done < bytes; done += LARGEST_LANDING) {
        const size_t size = std::min(LARGEST_LANDING, bytes - done);
        for (size_t offset = 0; offset < size; offset += DOWNLOAD_PIECE) {
            check(cuMemcpyDtoHAsync(stage + offset, from + done + offset, std::min(DOWNLOAD_PIECE, size - offset),
                                    stream),
                  "download");
            check(cuEventRecord(pieceHasLanded[offset / DOWNLOAD_PIECE].get(), stream), "download");
        }
        CUresult result = CUDA_SUCCESS;
        copyPieces(static_cast<char*>(to) + done, stage, size, DOWNLOAD_PIECE, [&](size_t piece) {
            if (result == CUDA_SUCCESS)
                result = cuEventSynchronize(pieceHasLanded[piece].get());
        });
        check(result, "run the kernels or download their result");
    }
}

void CudaTransfers::copyOnHost(void* to, const void* from, size_t bytes) {
    copyPieces(static_cast<char*>(to), static_cast<const char*>(from), bytes, HOST_PIECE, [](size_t) {});
}

void CudaTransfers::copyPieces(char* to, const char* from, size_t bytes, size_t pieceSize,
                               const std::function<void(size_t)>& waitFor) {
    const size_t numPieces = divideUp(bytes, pieceSize);
    const auto copyPiece = [&](size_t piece) {
        const size_t offset = piece * pieceSize;
        std::memcpy(to + offset, from + offset, std::min(pieceSize, bytes - offset));
    };
    if (bytes < SMALLEST_SHARED_COPY || threads.getNumThreads() < 2) {
        for (size_t piece = 0; piece < numPieces; piece++) {
            waitFor(piece);
            copyPiece(piece);
        }
        return;
    }
    std::atomic<size_t> numReady = 0;
    std::atomic<size_t> numTaken = 0;
    const auto work = [&] {
        for (size_t piece = numTaken++; piece < numPieces; piece = numTaken++) {
            while (numReady <= piece)
                std::this_thread::yield();
            copyPiece(piece);
        }
    };
    threads.execute([&](OpenMM::ThreadPool& /*pool*/, int thread) {
        if (thread < MOST_COPYING_THREADS)
            work();
    });
    for (size_t piece = 0; piece < numPieces; piece++) {
        waitFor(piece);
        numReady++;
    }
    work();
    threads.waitForThreads();
}

} // namespace DensityPlugin
