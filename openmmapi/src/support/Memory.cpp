#include "Memory.h"
#include <algorithm>
#include <fstream>
#include <iomanip>
#include <unistd.h>

namespace DensityPlugin {

namespace {

std::string formatGigabytes(double bytes) {
    std::ostringstream text;
    text << std::fixed << std::setprecision(1) << bytes / 1e9 << " GB";
    return text.str();
}

} // namespace

double getAvailableHostMemory() {
    double available = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    // Linux knows better: what other programs leave, and what a container allows.
    std::ifstream memoryInfo("/proc/meminfo");
    double number = 0;
    for (std::string word; memoryInfo >> word;)
        if (word == "MemAvailable:" && memoryInfo >> number)
            available = number * 1024;
    if (std::ifstream("/sys/fs/cgroup/memory.max") >> number)
        available = std::min(available, number);
    return available;
}

void requireMemory(double bytes, double available, const char* place, const std::string& what, const char* remedy) {
    if (bytes > available)
        fail(what, " needs ", formatGigabytes(bytes), ", but only ", formatGigabytes(available), " of ", place,
             " memory is available; ", remedy);
}

void requireHostMemory(double bytes, const std::string& what, const char* remedy) {
    if (bytes > ALWAYS_AVAILABLE)
        requireMemory(bytes, getAvailableHostMemory(), "host", what, remedy);
}

void* allocateArray(Results& results, const ArraySpec& spec, const char* remedy) {
    requireHostMemory(spec.getBytes(), "the array of " + spec.name, remedy);
    return results.allocate(spec);
}

} // namespace DensityPlugin
