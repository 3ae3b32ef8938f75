#include "AwakeThreads.h"
#include <chrono>
#include <utility>

namespace DensityPlugin {

namespace {

/** A thread watches for this long before it sleeps. It does not yield meanwhile, which on a busy machine takes longer.
 */
constexpr std::chrono::microseconds WATCH_TIME(400);

thread_local AwakeThreads* innermostAwake = nullptr;

} // namespace

AwakeThreads::AwakeThreads(OpenMM::ThreadPool* pool) : pool(pool), outer(std::exchange(innermostAwake, this)) {}

AwakeThreads::~AwakeThreads() {
    innermostAwake = outer;
    if (isStarted) {
        numJobs = -1;
        wakeSleepers();
        pool->waitForThreads();
    }
}

AwakeThreads* AwakeThreads::find(const OpenMM::ThreadPool* pool) {
    return innermostAwake != nullptr && innermostAwake->pool == pool ? innermostAwake : nullptr;
}

template <class Condition>
void AwakeThreads::waitUntil(Condition&& holds) {
    const auto end = std::chrono::steady_clock::now() + WATCH_TIME;
    do {
        if (holds())
            return;
    } while (std::chrono::steady_clock::now() < end);
    std::unique_lock<std::mutex> lock(mutex);
    numSleeping++;
    change.wait(lock, holds);
    numSleeping--;
}

void AwakeThreads::wakeSleepers() {
    if (numSleeping > 0) {
        const std::lock_guard<std::mutex> lock(mutex);
        change.notify_all();
    }
}

void AwakeThreads::run(const std::function<void(int)>& job) {
    currentJob = &job;
    numJobs++;
    if (!std::exchange(isStarted, true))
        pool->execute([this](OpenMM::ThreadPool&, int worker) { serve(worker); });
    wakeSleepers();
    job(0);
    currentJob = nullptr;
    waitUntil([this] { return numBusy == 0; });
}

// A thread counts itself busy before it looks for the job. So either run() waits for it, or it finds no job.
void AwakeThreads::serve(int worker) {
    for (int64_t seen = 0; worker > 0;) {
        waitUntil([&] { return numJobs != seen; });
        if ((seen = numJobs) < 0)
            return;
        numBusy++;
        if (const auto* job = currentJob.load())
            (*job)(worker);
        if (--numBusy == 0)
            wakeSleepers();
    }
}

} // namespace DensityPlugin
