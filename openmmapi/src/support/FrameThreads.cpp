#include "FrameThreads.h"
#include "Cores.h"
#include "openmm/internal/ThreadPool.h"
#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <pthread.h>

namespace DensityPlugin {

namespace {

/** Waking the pool takes as long as decoding a good part of this many atoms. */
constexpr int64_t LEAST_SHARED_ATOMS = 20'000;
/** Memory cannot keep up with more. */
constexpr int MOST_THREADS = 32;

struct Pool {
    std::mutex turn;
    std::unique_ptr<OpenMM::ThreadPool> helpers;
};

/** It is never deleted: a child has none of the threads to join, and may have inherited the lock while it was held. */
Pool& getPool() {
    static Pool* pool = nullptr;
    static std::once_flag isStarted;
    std::call_once(isStarted, [] {
        pool = new Pool;
        pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
    });
    return *pool;
}

} // namespace

int64_t forEachFrame(int64_t numFrames, int64_t atoms, const std::function<bool(int64_t)>& task) {
    std::atomic<int64_t> next = 0, end = numFrames;
    std::mutex failureLock;
    std::exception_ptr failure;
    const auto stopAt = [&](int64_t frame, const std::exception_ptr& error) {
        const std::lock_guard<std::mutex> lock(failureLock);
        if (frame < end) {
            end = frame;
            failure = error;
        }
    };
    const auto work = [&] {
        for (int64_t frame = next++; frame < end; frame = next++)
            try {
                if (!task(frame))
                    stopAt(frame, nullptr);
            } catch (...) {
                stopAt(frame, std::current_exception());
            }
    };

    const bool isShared = numFrames > 1 && numFrames * atoms >= LEAST_SHARED_ATOMS;
    const int numHelpers = isShared ? std::min(countUsableThreads(), MOST_THREADS) - 1 : 0;
    if (numHelpers > 0) {
        Pool& pool = getPool();
        const std::lock_guard<std::mutex> lock(pool.turn);
        if (!pool.helpers || pool.helpers->getNumThreads() != numHelpers)
            pool.helpers = std::make_unique<OpenMM::ThreadPool>(numHelpers);
        pool.helpers->execute([&](OpenMM::ThreadPool&, int) { work(); });
        work();
        pool.helpers->waitForThreads();
    } else {
        work();
    }
    if (failure)
        std::rethrow_exception(failure);
    return end < numFrames ? end.load() : -1;
}

} // namespace DensityPlugin
