#include "Cores.h"
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <sched.h>
#include <thread>

namespace DensityPlugin {

namespace {

/** The machine's cores, or as many cores' time as a container has been given. */
int readQuota() {
    const int count = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
    double quota = 0, period = 0;
    const bool isLimited = static_cast<bool>(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period);
    return isLimited ? static_cast<int>(std::clamp<double>(std::ceil(quota / period), 1, count)) : count;
}

} // namespace

int countUsableThreads() {
    static const int quota = readQuota();
    cpu_set_t cores;
    const int count = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? std::min(CPU_COUNT(&cores), quota) : quota;
    const char* text = std::getenv("OPENMM_CPU_THREADS");
    const long limit = text == nullptr ? 0 : std::strtol(text, nullptr, 10);
    return limit > 0 ? static_cast<int>(std::min<long>(count, limit)) : count;
}

} // namespace DensityPlugin
