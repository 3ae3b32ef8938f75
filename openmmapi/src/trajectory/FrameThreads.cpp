#include "FrameThreads.h"
#include "openmm/internal/ThreadPool.h"
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <mutex>
#include <pthread.h>
#include <sched.h>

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

/** How many cores' time a container has been given. */
int readQuota() {
    double quota = 0, period = 0;
    const bool isLimited = static_cast<bool>(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period);
    return isLimited ? static_cast<int>(std::clamp<double>(std::ceil(quota / period), 1, MOST_THREADS)) : MOST_THREADS;
}

} // namespace

int countFrameThreads() {
    static const int quota = readQuota();
    cpu_set_t cores;
    const int count = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? std::min(CPU_COUNT(&cores), quota) : quota;
    const char* text = std::getenv("OPENMM_CPU_THREADS");
    const long limit = text == nullptr ? 0 : std::strtol(text, nullptr, 10);
    return limit > 0 ? static_cast<int>(std::min<long>(count, limit)) : count;
}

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

    const int numHelpers = numFrames > 1 && numFrames * atoms >= LEAST_SHARED_ATOMS ? countFrameThreads() - 1 : 0;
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
