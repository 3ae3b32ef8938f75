#include "Workers.h"
#include "AwakeThreads.h"
#include "openmm/reference/ReferencePlatform.h"
#include "openmmdensity/Interrupt.h"
#include <algorithm>
#include <atomic>
#include <mutex>

namespace DensityPlugin {

namespace {

/** Waking the pool and waiting for it costs a good part of this many nanoseconds. */
constexpr double LEAST_SHARED_WORK = 1e5;

/** Unwinds a task because another one has failed. */
struct Abandoned {};

} // namespace

Workers::Workers(OpenMM::ContextImpl& context)
    : pool(&static_cast<OpenMM::ReferencePlatform::PlatformData*>(context.getPlatformData())->threads) {}

void Workers::forEach(int64_t numTasks, double nanoseconds, const std::function<void(int64_t, int)>& task) const {
    if (size() == 1 || numTasks < 2 || nanoseconds < LEAST_SHARED_WORK) {
        for (int64_t index = 0; index < numTasks; index++) {
            InterruptScope::check();
            task(index, 0);
        }
        return;
    }

    std::atomic<int64_t> next = 0;
    std::atomic<bool> hasFailed = false;
    std::mutex failureLock;
    std::exception_ptr failure;
    int64_t failedIndex = numTasks;
    const auto work = [&](int worker) {
        int64_t index = 0;
        try {
            while (!hasFailed && (index = next++) < numTasks) {
                task(index, worker);
                InterruptScope::check();
            }
        } catch (const Abandoned&) {
            return;
        } catch (...) {
            const std::lock_guard<std::mutex> lock(failureLock);
            hasFailed = true;
            if (index < failedIndex) {
                failedIndex = index;
                failure = std::current_exception();
            }
        }
    };
    const std::function<void(int)> job = [&](int worker) {
        if (worker == 0)
            return work(0);
        const InterruptScope scope([&hasFailed] {
            if (hasFailed)
                throw Abandoned();
        });
        work(worker);
    };
    if (AwakeThreads* awake = AwakeThreads::find(pool)) {
        awake->run(job);
    } else {
        // The caller stands in for the pool's first thread, so work begins before any thread is awake.
        pool->execute([&](OpenMM::ThreadPool&, int worker) {
            if (worker > 0)
                job(worker);
        });
        job(0);
        pool->waitForThreads();
    }
    if (failure)
        std::rethrow_exception(failure);
}

void Workers::keepAwake(const std::function<void()>& stages) const {
    AwakeThreads awake(pool);
    stages();
}

void Workers::forEachRange(int64_t numItems, int64_t size, double nanoseconds,
                           const std::function<void(int64_t, int64_t, int)>& task) const {
    forEach((numItems + size - 1) / size, nanoseconds,
            [&](int64_t index, int worker) { task(index * size, std::min(numItems, (index + 1) * size), worker); });
}

} // namespace DensityPlugin
