#include "Errors.h"
#include <algorithm>
#include <cmath>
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

void requirePositive(const char* name, double value) {
    if (!(value > 0) || std::isinf(value))
        fail(name, " must be positive and finite, got ", value);
    if (value < Limits::smallestLength || value > Limits::largestLength)
        fail(name, " must lie between ", Limits::smallestLength, " and ", Limits::largestLength, ", got ", value);
}

void requireFinite(const std::string& name, const std::vector<double>& values) {
    for (size_t k = 0; k < values.size(); k++)
        if (!std::isfinite(values[k]))
            fail(name, " must be finite, got ", values[k], " for particle ", k);
}

void requireIndices(const char* name, const std::vector<int>& indices, int64_t numAtoms) {
    int largest = -1;
    for (const int index : indices) {
        if (index < 0)
            fail(name, " contains index ", index, ", which is out of range: indices start at 0");
        if (index >= numAtoms)
            fail(name, " contains index ", index, ", which is out of range for ", numAtoms, " particles");
        largest = std::max(largest, index);
    }
    std::vector<bool> seen(largest + 1);
    for (const int index : indices) {
        if (seen[index])
            fail(name, " contains index ", index, " more than once; a repeated index is not allowed");
        seen[index] = true;
    }
}

void requireRadii(const std::vector<double>& radii) {
    for (size_t k = 0; k < radii.size(); k++)
        if (!(radii[k] >= 0 && radii[k] <= Limits::largestLength))
            fail("radii must be finite and not negative, got radius ", radii[k], " for particle ", k);
}

void requireLength(const std::string& name, size_t length, int64_t numAtoms) {
    if (static_cast<int64_t>(length) != numAtoms)
        fail(name, " must have one value for each of the ", numAtoms, " particles, got ", length);
}

void requireFloatType(const char* name, DataType type) {
    if (type != DataType::Float32 && type != DataType::Float64)
        fail(name, " must be float32 or float64");
}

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

void failNoDeviceArrays() {
    fail("device=True needs the CUDA platform; leave it out to get the result on the host");
}

void* allocateOnHost(Results& results, const ArraySpec& spec, const char* remedy) {
    if (results.wantsDeviceArrays())
        failNoDeviceArrays();
    requireHostMemory(spec.getBytes(), "the array of " + spec.name, remedy);
    return results.allocate(spec);
}

} // namespace DensityPlugin
