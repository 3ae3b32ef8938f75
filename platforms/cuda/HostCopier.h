#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace DensityPlugin {

/**
 * Threads that help to copy between ordinary and page-locked host memory.
 *
 * Waking a thread takes as long as copying a megabyte. So the helpers stay awake for a moment after their work, which
 * carries them from one batch to the next, and the caller never waits for one that has not taken a piece.
 */
class HostCopier {
public:
    /** The threads start when they are first woken. */
    explicit HostCopier(int numHelpers) : numHelpers(numHelpers) {}
    ~HostCopier();
    HostCopier(const HostCopier&) = delete;
    HostCopier& operator=(const HostCopier&) = delete;

    /** Tells the helpers that work is about to come. */
    void wake();
    /**
     * Calls task(piece) for every piece, on this thread and on the helpers that are awake. This thread first calls
     * admit(piece) for each in turn, which may wait until that piece can be done. Neither may throw.
     */
    void run(int64_t numPieces, const std::function<void(int64_t)>& admit, const std::function<void(int64_t)>& task);

private:
    void help();
    /** Returns false if no piece was there to take. */
    bool doPiece();

    int numHelpers;
    std::vector<std::thread> helpers;
    std::mutex mutex;
    std::condition_variable alarm;
    /** These count through all calls of run(), so that a helper that comes late finds nothing to take. */
    alignas(64) std::atomic<int64_t> numAdmitted = 0;
    std::atomic<int64_t> numTaken = 0, numDone = 0;
    std::atomic<int64_t> numWakings = 0;
    std::atomic<bool> isClosing = false;
    /** Of the present call of run(). */
    const std::function<void(int64_t)>* currentTask = nullptr;
    int64_t firstPiece = 0;
};

} // namespace DensityPlugin
