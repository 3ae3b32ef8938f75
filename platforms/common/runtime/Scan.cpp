#include "Scan.h"
#include <algorithm>

namespace DensityPlugin {

namespace {
constexpr int64_t ITEMS_PER_SEGMENT = 1024;
constexpr int64_t MOST_SEGMENTS = 512;
/** Up to this length, reading the counts again and again is quicker than a second kernel. */
constexpr int LONGEST_SINGLE_PASS = 8192;
} // namespace

void Scan::run(Memory& counts, int length, Memory& starts) {
    const auto numSegments =
        static_cast<int>(std::clamp<int64_t>(divideUp(length, ITEMS_PER_SEGMENT), 1, MOST_SEGMENTS));
    const int64_t threads = int64_t{numSegments} * BLOCK;
    const bool hasTwoPasses = length > LONGEST_SINGLE_PASS;
    segmentSums.fit<int64_t>(MOST_SEGMENTS);
    if (hasTwoPasses)
        device.launch({"scan.cc", "sumSegments", ""}, threads, BLOCK, counts, length, numSegments, segmentSums);
    device.launch({"scan.cc", "scanSegments", ""}, threads, BLOCK, counts, length, numSegments, hasTwoPasses,
                  segmentSums, starts, total);
}

} // namespace DensityPlugin
