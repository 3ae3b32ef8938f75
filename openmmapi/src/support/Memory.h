#pragma once

#include "openmmdensity/Results.h"
#include "support/Errors.h"

namespace DensityPlugin {

/** Requests for fewer bytes are not worth the time it takes to ask the system. */
constexpr double ALWAYS_AVAILABLE = 256e6;
/**
 * The host memory that can be had now, in bytes: what the machine has left, and what is left in the process's control
 * group and in each one above it. `root` is the folder that holds proc/ and sys/.
 */
double getAvailableHostMemory(const std::string& root = "");
/** Fails with the size and the remedy if `bytes` exceeds `available`. `place` names the memory. */
void requireMemory(double bytes, double available, const char* place, const std::string& what, const char* remedy);
void requireHostMemory(double bytes, const std::string& what, const char* remedy);
/** Host memory for a result. Fails if it would not fit. */
void* allocateArray(Results& results, const ArraySpec& spec, const char* remedy);

/** What to do about a result that is too large. */
namespace Remedy {
constexpr const char* frames = "pass fewer frames or points in each call";
constexpr const char* neighbors = "use a smaller cutoff, or list fewer particles in each call";
constexpr const char* range = "ask for it in pieces with start and count";
constexpr const char* index = "use shorter fingerprints, or split the frames over several indexes";
} // namespace Remedy

} // namespace DensityPlugin
