#include "SystemScheduler.h"
#include <numeric>

namespace DensityPlugin {

namespace {

/** Threads that share a system of few rows get tiles down to this size, so that each has some. */
constexpr int SMALLEST_TILE = 32, TILES_PER_WORKER = 4;
/** What a row takes at the least, in nanoseconds. */
constexpr double ROW_TIME = 300;

} // namespace

void TiledSystem::forEachTile(const std::function<void(int leaf, int worker)>& task) const {
    const CellList& rows = tiling.getRows().cells;
    team.workers.forEach(rows.getNumLeaves(), ROW_TIME * (rows.size() + tiling.getColumns().cells.size()),
                         [&](int64_t leaf, int worker) { task(static_cast<int>(leaf), team.first + worker); });
}

void SystemScheduler::forEach(const HostList& list, const std::vector<int64_t>& numbers, double range, int tileSize,
                              const std::function<void(TiledSystem&)>& work) {
    const auto findCost = [&](int64_t index) {
        const int64_t numPoints = list.countPoints(numbers[index]);
        return SystemCost{numPoints, ROW_TIME * static_cast<double>(numPoints)};
    };
    forEachSystem(workers, static_cast<int64_t>(numbers.size()), findCost, [&](int64_t index, const Team& team) {
        TiledSystem& system = systems[team.first];
        system.number = numbers[index];
        system.team = team;
        list.open(system.number, system.host);
        const auto numRows = static_cast<int>(list.countRows(system.number));
        if (numRows == 0)
            return;
        const int share = team.workers.size() == 1 ? tileSize : numRows / (TILES_PER_WORKER * team.workers.size());
        const HostSystem& host = system.host;
        system.tiling.build(team.workers, host.getPositions(), host.getLattice(), list.settings.points,
                            host.getParticles(), host.getSources(), range, std::clamp(share, SMALLEST_TILE, tileSize));
        work(system);
    });
}

std::vector<int64_t> listSystems(const HostList& list) {
    std::vector<int64_t> numbers(list.getNumSystems());
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

} // namespace DensityPlugin
