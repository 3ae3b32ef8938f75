#pragma once

#include "Arena.h"
#include "SystemScheduler.h"
#include "host/HostListKernel.h"
#include "openmmdensity/Interrupt.h"
#include "pairs/ScanLoops.h"
#include "runtime/CpuResources.h"

namespace DensityPlugin {

/**
 * What the CPU's lists share. `TileWorker` is one thread's work on tiles. It adds finished tiles to its member `kept`,
 * and its reset() ends a query and tells the size of its scratch.
 */
template <class Interface, class TileWorker>
class CpuListKernel : public HostListKernel<Interface>, protected CpuResources<ScanLoops> {
public:
    CpuListKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostListKernel<Interface>(platform, context), CpuResources(context) {}

protected:
    /** Sets the length of every row, and then writes the entries. */
    virtual void makeRows(HostList& list) = 0;

    /**
     * Allocates the entries, and writes those that were kept. Each thread begins with the tiles that it found, which
     * are in its cache, and then helps the others.
     */
    HostEntries writeKeptTiles(HostList& list) const {
        const HostEntries entries = list.allocateEntries([&](int64_t count, const auto& task) {
            workers.forEach(count, OFFSET_BLOCK_TIME * static_cast<double>(count),
                            [&](int64_t index, int) { task(index); });
        });
        // Rows lie all over the arrays. Threads that met at a fresh page would each clear one, and all but one in vain.
        if (const int64_t count = list.getNumCounted();
            workers.size() > 1 && list.getCountedBytes() > LEAST_TOUCHED_BYTES)
            workers.forEachRange(count, std::min(count / workers.size() + 1, MOST_TOUCHED_ENTRIES),
                                 list.getCountedBytes(),
                                 [&](int64_t begin, int64_t end, int) { entries.touch(begin, end - begin); });
        std::vector<Own<std::atomic<size_t>>> cursors(workers.size());
        // A byte takes about a nanosecond where its page is touched for the first time.
        workers.forEach(workers.size(), list.getCountedBytes(), [&](int64_t /*index*/, int worker) {
            for (int step = 0; step < workers.size(); step++) {
                const int owner = (worker + step) % workers.size();
                const auto& kept = tileWorkers[owner].kept;
                for (size_t tile = cursors[owner]++; tile < kept.size(); tile = cursors[owner]++) {
                    InterruptScope::check();
                    kept[tile].write(list, entries);
                }
            }
        });
        return entries;
    }

    SystemScheduler scheduler{workers};
    BlockPool pool;
    std::vector<Own<TileWorker>> tileWorkers;

private:
    /** Scratch for up to this many columns is kept for the next query. */
    static constexpr int64_t MOST_KEPT_COLUMNS = 1 << 15;
    static constexpr int64_t ATOMS_PER_GATHER = 2048;
    /** Larger lists have their pages touched first, for up to so many entries in a task. */
    static constexpr double LEAST_TOUCHED_BYTES = 32e6;
    static constexpr int64_t MOST_TOUCHED_ENTRIES = 1 << 22;
    /** What gathering an atom and summing a block of lengths take, in nanoseconds. */
    static constexpr double GATHER_TIME = 5, OFFSET_BLOCK_TIME = 10'000;

    void fill(HostList& list) final {
        while (static_cast<int>(tileWorkers.size()) < workers.size())
            tileWorkers.push_back({TileWorker(loops, pool)});
        try {
            workers.keepAwake([&] {
                const int64_t count = list.countSharedAtoms();
                workers.forEachRange(count, ATOMS_PER_GATHER, GATHER_TIME * static_cast<double>(count),
                                     [&](int64_t begin, int64_t end, int) { list.gatherSharedAtoms(begin, end); });
                makeRows(list);
            });
        } catch (...) {
            endQuery();
            throw;
        }
        endQuery();
    }

    void endQuery() {
        pool.release();
        int64_t mostColumns = 0;
        for (TileWorker& worker : tileWorkers)
            mostColumns = std::max(mostColumns, worker.reset());
        if (mostColumns > MOST_KEPT_COLUMNS)
            tileWorkers.clear();
    }
};

} // namespace DensityPlugin
