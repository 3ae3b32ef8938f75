// Lists of the k nearest in two passes: one finds and keeps the rows, and one copies them to their places.

#include "CpuListKernel.h"
#include "TileRanker.h"
#include "support/Errors.h"
#include "support/KernelRegistry.h"

namespace DensityPlugin {

namespace {

/** Smaller than the tiles of other lists, since a single row's search looks at every point of the cells near it. */
constexpr int NEAREST_TILE_SIZE = 192;
/** No scan goes farther than this many times the narrowest width of a periodic box. */
constexpr double LONGEST_SCAN = 100;
/** Beyond every distance. With a finite range a Tiling sorts its columns into cells. */
constexpr double ANY_DISTANCE = 1e10 * Limits::largestLength;

NearestFrame makeNearestFrame(HostList& list, TiledSystem& system) {
    const Lattice& lattice = system.tiling.getLattice();
    double longestScan = ANY_DISTANCE;
    for (int k = 0; k < lattice.getNumPeriodic(); k++)
        longestScan = std::min(longestScan, LONGEST_SCAN * lattice.getWidth(k));
    const bool hasImages = system.tiling.listImages(system.team.workers, longestScan);
    return {list, system, findCellTraits(system.tiling), hasImages ? longestScan : 0};
}

} // namespace

class CpuNearestKernel : public CpuListKernel<CalcNearestKernel, TileRanker> {
public:
    using CpuListKernel::CpuListKernel;

private:
    void makeRows(HostList& list) override {
        const double range = std::min(list.settings.cutoff, ANY_DISTANCE);
        scheduler.forEach(list, listSystems(list), range, NEAREST_TILE_SIZE, [&](TiledSystem& system) {
            const NearestFrame frame = makeNearestFrame(list, system);
            system.forEachTile([&](int leaf, int worker) { tileWorkers[worker].rank(frame, leaf); });
        });
        writeKeptTiles(list);
    }
};

const KernelRegistration<CpuNearestKernel> nearestRegistration;

} // namespace DensityPlugin
