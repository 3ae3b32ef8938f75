#include "Memory.h"
#include <algorithm>
#include <fstream>
#include <iomanip>
#include <optional>
#include <unistd.h>

namespace DensityPlugin {

namespace {

std::string formatGigabytes(double bytes) {
    std::ostringstream text;
    text << std::fixed << std::setprecision(1) << bytes / 1e9 << " GB";
    return text.str();
}

/** The number after `key` in a file of names and numbers. Without a key, the file's first word, if it is a number. */
std::optional<double> readNumber(const std::string& path, const std::string& key = "") {
    std::ifstream file(path);
    for (std::string word; word != key;)
        if (!(file >> word))
            return std::nullopt;
    double number = 0;
    return file >> number ? std::optional(number) : std::nullopt;
}

/** Where one version of Linux's control groups keeps its figures. */
struct CgroupFiles {
    const char *mount, *limit, *usage, *statisticPrefix;
};
constexpr CgroupFiles CGROUP_V1 = {"/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "/memory.usage_in_bytes",
                                   "total_"};
constexpr CgroupFiles CGROUP_V2 = {"/sys/fs/cgroup", "/memory.max", "/memory.current", ""};

/** The least that is left in a group or any above it. A container shows only the top of the path, if that. */
double findLeftInCgroups(const std::string& root, const CgroupFiles& files, std::string group) {
    double least = std::numeric_limits<double>::infinity();
    while (true) {
        const std::string folder = std::string(root).append(files.mount).append(group);
        if (const std::optional<double> limit = readNumber(folder + files.limit)) {
            double used = readNumber(folder + files.usage).value_or(0);
            // Cached files count as used, but are dropped before anything is killed.
            for (const std::string cache : {"inactive_file", "active_file"})
                used -= readNumber(folder + "/memory.stat", files.statisticPrefix + cache).value_or(0);
            least = std::min(least, std::clamp(*limit - used, 0.0, *limit));
        }
        const size_t slash = group.rfind('/');
        if (slash == std::string::npos)
            return least;
        group.erase(slash);
    }
}

} // namespace

double getAvailableHostMemory(const std::string& root) {
    double available = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    if (const std::optional<double> kibibytes = readNumber(root + "/proc/meminfo", "MemAvailable:"))
        available = *kibibytes * 1024;
    // Each line is "number:controllers:path". That of version 2 names no controller.
    std::ifstream memberships(root + "/proc/self/cgroup");
    for (std::string controllers, group; std::getline(memberships, controllers, ':') &&
                                         std::getline(memberships, controllers, ':') &&
                                         std::getline(memberships, group);)
        if (controllers.empty() || ("," + controllers + ",").find(",memory,") != std::string::npos)
            available =
                std::min(available, findLeftInCgroups(root, controllers.empty() ? CGROUP_V2 : CGROUP_V1, group));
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
