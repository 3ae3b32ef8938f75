#pragma once

#include "runtime/InstructionSets.h"
#include <cstdint>

namespace DensityPlugin {

struct SearchLoops {
    /** Writes the sum of absolute differences between the query and each row. */
    void (*compareRows)(const uint8_t* query, const uint8_t* rows, int length, int numRows, uint32_t* distances);
};

} // namespace DensityPlugin
