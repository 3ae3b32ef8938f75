#pragma once

#include "openmm/internal/ContextImpl.h"
#include "openmm/internal/ThreadPool.h"
#include <cstdint>
#include <functional>

namespace DensityPlugin {

/** Spreads numbered tasks over a Context's threads. What a task computes must not depend on who runs it. */
class Workers {
public:
    /** The calling thread alone. */
    Workers() = default;
    explicit Workers(OpenMM::ContextImpl& context);

    int size() const { return pool == nullptr ? 1 : pool->getNumThreads(); }

    /**
     * Calls task(index, worker) for every index. Work that is expected to take few `nanoseconds` wakes no thread.
     *
     * The caller is worker 0, and polls for interrupts between its tasks. A long task calls InterruptScope::check()
     * itself, on any thread. If tasks throw, the exception of the lowest index is rethrown here.
     */
    void forEach(int64_t numTasks, double nanoseconds, const std::function<void(int64_t, int)>& task) const;
    /** The same for task(begin, end, worker) over consecutive ranges of `size` items, or fewer in the last. */
    void forEachRange(int64_t numItems, int64_t size, double nanoseconds,
                      const std::function<void(int64_t, int64_t, int)>& task) const;
    /** Calls `stages`, in which threads stay awake from one forEach() to the next. Nothing else may use the pool. */
    void keepAwake(const std::function<void()>& stages) const;

private:
    OpenMM::ThreadPool* pool = nullptr;
};

/** One worker's own copy of something, in cache lines that no other worker writes. */
template <class T>
struct alignas(128) Own : T {};

} // namespace DensityPlugin
