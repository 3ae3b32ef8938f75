#include "StatisticsKernels.h"
#include "support/Memory.h"
#include <algorithm>

namespace DensityPlugin {

Bond* allocateBonds(Results& results, int64_t numBonds) {
    return static_cast<Bond*>(allocateArray(results, {"bonds", DataType::Int32, {numBonds, 3}}, BONDS_REMEDY));
}

int64_t* allocateFrameOffsets(Results& results, int64_t numFrames) {
    const ArraySpec spec = {"frameOffsets", DataType::Int64, {numFrames + 1}};
    return static_cast<int64_t*>(allocateArray(results, spec, BONDS_REMEDY));
}

void deliverBonds(const std::vector<std::vector<Bond>>& frames, Results& results) {
    int64_t* offsets = allocateFrameOffsets(results, static_cast<int64_t>(frames.size()));
    offsets[0] = 0;
    for (size_t frame = 0; frame < frames.size(); frame++)
        offsets[frame + 1] = offsets[frame] + static_cast<int64_t>(frames[frame].size());
    Bond* bonds = allocateBonds(results, offsets[frames.size()]);
    for (const std::vector<Bond>& frame : frames)
        bonds = std::copy(frame.begin(), frame.end(), bonds);
}

} // namespace DensityPlugin
