#pragma once

#include "openmm/internal/ThreadPool.h"
#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>

namespace DensityPlugin {

/**
 * While one exists, a pool's threads stay awake between the jobs that its own thread gives them through Workers.
 *
 * Waking the pool and waiting for it takes as long as a short stage of a query. Here the threads are woken for the
 * first job, and then watch for the next one, for a moment before they sleep.
 */
class AwakeThreads {
public:
    explicit AwakeThreads(OpenMM::ThreadPool* pool);
    ~AwakeThreads();
    AwakeThreads(const AwakeThreads&) = delete;
    AwakeThreads& operator=(const AwakeThreads&) = delete;

    /** The calling thread's innermost, if it is that of this pool. */
    static AwakeThreads* find(const OpenMM::ThreadPool* pool);
    /** Calls job(0), and job(worker) on the threads that come in time. It returns when none is in the job. */
    void run(const std::function<void(int)>& job);

private:
    void serve(int worker);
    template <class Condition>
    void waitUntil(Condition&& holds);
    void wakeSleepers();

    OpenMM::ThreadPool* pool;
    AwakeThreads* outer;
    bool isStarted = false;
    std::atomic<const std::function<void(int)>*> currentJob = nullptr;
    /** How many jobs there have been, or -1 once there will be no more. */
    std::atomic<int64_t> numJobs = 0;
    std::atomic<int> numBusy = 0, numSleeping = 0;
    std::mutex mutex;
    std::condition_variable change;
};

} // namespace DensityPlugin
