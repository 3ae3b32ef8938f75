#pragma once

#include "openmm/OpenMMException.h"
#include <cstdint>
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

} // namespace DensityPlugin
