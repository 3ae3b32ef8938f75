#include "SystemScheduler.h"
#include <numeric>

namespace DensityPlugin {

namespace {

/** Threads that share a system of few rows get tiles down to this size, so that each has some. */
constexpr int SMALLEST_TILE = 32, TILES_PER_WORKER = 4;
/** A system is left to one thread if every thread has this many like it, or if it has few points and is not alone. */
constexpr int64_t SYSTEMS_PER_WORKER = 4, FEW_POINTS = 1000;
/** What a row takes at the least, in nanoseconds. */
constexpr double ROW_TIME = 300;

} // namespace

void TiledSystem::forEachTile(const std::function<void(int leaf, int worker)>& task) const {
    const CellList& rows = tiling.getRows().cells;
    team.forEach(rows.getNumLeaves(), ROW_TIME * (rows.size() + tiling.getColumns().cells.size()),
                 [&](int64_t leaf, int worker) { task(static_cast<int>(leaf), firstWorker + worker); });
}

void SystemScheduler::forEach(const HostList& list, const std::vector<int64_t>& numbers, double range, int tileSize,
                              const std::function<void(TiledSystem&)>& work) {
    const auto run = [&](int64_t number, const Workers& team, int firstWorker) {
        TiledSystem& system = systems[firstWorker];
        system.number = number;
        system.team = team;
        system.firstWorker = firstWorker;
        list.open(number, system.host);
        const auto numRows = static_cast<int>(list.countRows(number));
        if (numRows == 0)
            return;
        const int share = team.size() == 1 ? tileSize : numRows / (TILES_PER_WORKER * team.size());
        const HostSystem& host = system.host;
        system.tiling.build(team, host.getPositions(), host.getLattice(), list.settings.points, host.getParticles(),
                            host.getSources(), range, std::clamp(share, SMALLEST_TILE, tileSize));
        work(system);
    };

    int64_t numPoints = 0;
    for (const int64_t number : numbers)
        numPoints += list.countPoints(number);
    const int64_t largestOwn =
        numbers.size() == 1 ? -1 : std::max(FEW_POINTS, numPoints / (SYSTEMS_PER_WORKER * workers.size()));
    std::vector<int64_t> small;
    for (const int64_t number : numbers) {
        if (list.countPoints(number) <= largestOwn)
            small.push_back(number);
        else
            run(number, workers, 0);
    }
    workers.forEach(static_cast<int64_t>(small.size()), ROW_TIME * static_cast<double>(numPoints),
                    [&](int64_t index, int worker) { run(small[index], Workers(), worker); });
}

std::vector<int64_t> listSystems(const HostList& list) {
    std::vector<int64_t> numbers(list.getNumSystems());
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

} // namespace DensityPlugin
