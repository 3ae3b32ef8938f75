#pragma once

#include "Workers.h"

namespace DensityPlugin {

/** The threads that work on one system: all of them, or only the one that has this number. */
struct Team {
    Workers workers;
    int first = 0;
};

/** What a system takes: the points that it has, and about how many nanoseconds. */
struct SystemCost {
    int64_t points;
    double nanoseconds;
};

/**
 * Gives the threads the frames of a stack or the systems of a batch: the large ones one after another to all, and the
 * small ones each to one. Several calls of work(system, team) may run at once, each with a team.first of its own.
 */
void forEachSystem(const Workers& workers, int64_t count, const std::function<SystemCost(int64_t)>& findCost,
                   const std::function<void(int64_t, const Team&)>& work);

} // namespace DensityPlugin
