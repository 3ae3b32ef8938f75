// Sums over a block, in a fixed order.

#include "base.cc"

#define DECLARE_BLOCK_SUM LOCAL double warpSums[BLOCK / LANES + 1]

// Every thread of the block must call this, and gets the result.
FUNCTION double sumOverBlock(double value, LOCAL_ARG double* warpSums) {
    REDUCE_OVER_WARP(value, ADD);
    if (LANE == 0)
        warpSums[1 + LOCAL_ID / LANES] = value;
    SYNC_THREADS;
    if (LOCAL_ID == 0) {
        double sum = 0;
        for (int warp = 0; warp < BLOCK / LANES; warp++)
            sum += warpSums[1 + warp];
        warpSums[0] = sum;
    }
    SYNC_THREADS;
    return warpSums[0];
}
