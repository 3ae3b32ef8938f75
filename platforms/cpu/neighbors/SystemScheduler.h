#pragma once

#include "host/HostList.h"
#include "pairs/Tiling.h"
#include "runtime/Scheduler.h"

namespace DensityPlugin {

/** A tile's rows lie all over a list. Their places are fetched this many rows before they are written. */
constexpr int PREFETCHED_ROWS = 4;

/** One system of a list, arranged in tiles for the threads that work on it. */
struct TiledSystem {
    /** Calls task(leaf, worker) for each tile, where `worker` counts all of the Context's threads. */
    void forEachTile(const std::function<void(int leaf, int worker)>& task) const;
    const CellList::Cell& getTile(int leaf) const { return tiling.getRows().cells.getLeaf(leaf); }
    int64_t* getOffset(int slot) const { return host.getOffset(tiling.getRows().cells.members[slot]); }
    /** A tile's lengths are scattered, and a store that misses the cache holds up all the later ones. */
    void prefetchLengths(const CellList::Cell& tile) const {
        for (int slot = tile.begin; slot < tile.end; slot++)
            __builtin_prefetch(getOffset(slot) + 1, 1);
    }

    int64_t number = 0;
    HostSystem host;
    Tiling tiling;
    Team team;
};

/** Opens and tiles the systems of a list, as forEachSystem() gives them to the threads. */
class SystemScheduler {
public:
    explicit SystemScheduler(const Workers& workers) : workers(workers), systems(workers.size()) {}

    /**
     * Calls work(system) for each of these systems that has rows, in tiles of about `tileSize` rows and for pairs up to
     * `range`. Several calls may run at once.
     */
    void forEach(const HostList& list, const std::vector<int64_t>& numbers, double range, int tileSize,
                 const std::function<void(TiledSystem&)>& work);

private:
    const Workers& workers;
    std::vector<Own<TiledSystem>> systems;
};

/** The numbers of all of a list's systems. */
std::vector<int64_t> listSystems(const HostList& list);

} // namespace DensityPlugin
