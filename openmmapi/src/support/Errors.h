#pragma once

#include "openmm/OpenMMException.h"
#include "openmmdensity/Results.h"
#include <limits>
#include <sstream>

namespace DensityPlugin {

/** The stated limits. Within them no index or square overflows. */
namespace Limits {
constexpr int64_t atoms = int64_t{1} << 28;
constexpr int64_t gridPoints = std::numeric_limits<int32_t>::max();
constexpr int64_t images = 4'000'000;
constexpr int64_t rowLength = int64_t{1} << 30;
constexpr int64_t indexRows = std::numeric_limits<int32_t>::max();
constexpr int fingerprintLength = 1 << 23;
constexpr double smallestLength = 1e-100;
constexpr double largestLength = 1e100;
} // namespace Limits

/** Throws an OpenMMException whose message is the parts in a row. */
template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
    std::ostringstream message;
    message.precision(12);
    (message << ... << parts);
    throw OpenMM::OpenMMException(message.str());
}

/** Requires a positive, finite number within the limits on lengths. */
void requirePositive(const char* name, double value);
/** Requires every one of the values to be finite. */
void requireFinite(const std::string& name, const std::vector<double>& values);
/** Requires indices that are distinct, not negative, and below numAtoms. */
void requireIndices(const char* name, const std::vector<int>& indices, int64_t numAtoms = Limits::atoms);
void requireRadii(const std::vector<double>& radii);
/** Requires one value for each of numAtoms. */
void requireLength(const std::string& name, size_t length, int64_t numAtoms);
void requireFloatType(const char* name, DataType type);

/** Requests for fewer bytes are not worth the time it takes to ask the system. */
constexpr double ALWAYS_AVAILABLE = 256e6;
/** The host memory that can be had now, in bytes. */
double getAvailableHostMemory();
/** Fails with the size and the remedy if `bytes` exceeds `available`. `place` names the memory. */
void requireMemory(double bytes, double available, const char* place, const std::string& what, const char* remedy);
void requireHostMemory(double bytes, const std::string& what, const char* remedy);
[[noreturn]] void failNoDeviceArrays();
/** Host memory for a result. Fails if it would not fit, or if the caller wants the result on a device. */
void* allocateOnHost(Results& results, const ArraySpec& spec, const char* remedy);

/** What to do about a result that is too large. */
namespace Remedy {
constexpr const char* frames = "pass fewer frames or points in each call";
constexpr const char* neighbors = "use a smaller cutoff, or list fewer particles in each call";
constexpr const char* range = "ask for it in pieces with start and count";
constexpr const char* index = "use shorter fingerprints, or split the frames over several indexes";
} // namespace Remedy

} // namespace DensityPlugin
