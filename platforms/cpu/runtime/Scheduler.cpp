#include "Scheduler.h"
#include "openmmdensity/Interrupt.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** A system is left to one thread if every thread has this many like it, or if it has few points and is not alone. */
constexpr int64_t SYSTEMS_PER_WORKER = 2, FEW_POINTS = 2000;
/** A larger system keeps all threads busy, and a copy of its scratch for each would only take memory. */
constexpr int64_t MOST_POINTS_FOR_ONE = 1 << 18;

} // namespace

void forEachSystem(const Workers& workers, int64_t count, const std::function<SystemCost(int64_t)>& findCost,
                   const std::function<void(int64_t, const Team&)>& work) {
    int64_t numPoints = 0;
    for (int64_t system = 0; system < count; system++)
        numPoints += findCost(system).points;
    const int64_t mostForOne =
        std::clamp(numPoints / (SYSTEMS_PER_WORKER * workers.size()), FEW_POINTS, MOST_POINTS_FOR_ONE);
    const auto share = [&](int64_t system) {
        InterruptScope::check();
        work(system, {workers, 0});
    };
    std::vector<int64_t> small;
    double nanoseconds = 0;
    for (int64_t system = 0; system < count; system++) {
        if (const SystemCost cost = findCost(system); count > 1 && cost.points <= mostForOne) {
            small.push_back(system);
            nanoseconds += cost.nanoseconds;
        } else {
            share(system);
        }
    }
    // A last round that would leave half of the threads idle is shared too.
    const size_t numLast = small.size() % workers.size();
    for (size_t k = 0; k < numLast && 2 * numLast <= size_t(workers.size()); k++)
        if (findCost(small.back()).points > FEW_POINTS) {
            share(small.back());
            small.pop_back();
        }
    workers.forEach(static_cast<int64_t>(small.size()), nanoseconds, [&](int64_t index, int worker) {
        work(small[index], {Workers(), worker});
    });
}

} // namespace DensityPlugin
