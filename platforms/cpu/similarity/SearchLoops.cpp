#include "SearchLoops.h"

namespace DensityPlugin {

namespace {

// Compilers vectorise this with the instruction for sums of absolute differences.
inline void compareRows(const uint8_t* query, const uint8_t* rows, int length, int numRows, uint32_t* distances) {
    for (int row = 0; row < numRows; row++, rows += length) {
        int distance = 0;
        for (int k = 0; k < length; k++)
            distance += __builtin_abs(query[k] - rows[k]);
        distances[row] = distance;
    }
}

} // namespace

DENSITY_DEFINE_LOOPS(SearchLoops, compareRows)

} // namespace DensityPlugin
