// Exclusive prefix sums by a block of SCAN_BLOCK threads. The including file defines Total, the type of the sums.
//
// A long array is cut into segments, one for each block. A first pass sums each segment, and a second writes the
// starts.

#include "base.cc"

#ifndef SCAN_BLOCK
#define SCAN_BLOCK BLOCK
#endif
#define PER_THREAD 4
#define NUM_WARP_SUMS (SCAN_BLOCK / LANES + 1)

typedef struct {
    Total before; // the sum over the threads before this one
    Total all;
} BlockSums;

FUNCTION BlockSums scanBlock(Total value, LOCAL_ARG Total* warpSums) {
    Total upToHere = value;
    for (int distance = 1; distance < LANES; distance *= 2) {
        const Total earlier = warpShuffle(upToHere, LANE - distance);
        upToHere += LANE >= distance ? earlier : 0;
    }
    SYNC_THREADS;
    if (LANE == LANES - 1)
        warpSums[LOCAL_ID / LANES + 1] = upToHere;
    SYNC_THREADS;
#if LANES > 1
    BlockSums sums = {upToHere - value, 0};
    UNROLL
    for (int warp = 0; warp < SCAN_BLOCK / LANES; warp++) {
        sums.before += warp < LOCAL_ID / LANES ? warpSums[warp + 1] : 0;
        sums.all += warpSums[warp + 1];
    }
#else
    if (LOCAL_ID == 0) {
        warpSums[0] = 0;
        for (int thread = 1; thread <= SCAN_BLOCK; thread++)
            warpSums[thread] += warpSums[thread - 1];
    }
    SYNC_THREADS;
    const BlockSums sums = {warpSums[LOCAL_ID], warpSums[SCAN_BLOCK]};
#endif
    return sums;
}

FUNCTION int findSegmentStart(int segment, int numSegments, int count) {
    return (int)((mm_long)count * segment / numSegments);
}

// The sum of counts[begin] up to counts[end].
FUNCTION Total sumRange(GLOBAL const Total* RESTRICT counts, int begin, int end, LOCAL_ARG Total* warpSums) {
    Total sum = 0;
    for (int k = begin + LOCAL_ID; k < end; k += SCAN_BLOCK)
        sum += counts[k];
    return scanBlock(sum, warpSums).all;
}

// Writes the starts of that range, of which the first is `carried`, and returns the start that follows it.
FUNCTION Total scanRange(GLOBAL const Total* RESTRICT counts, int begin, int end, Total carried,
                         GLOBAL Total* RESTRICT starts, LOCAL_ARG Total* warpSums) {
    for (int base = begin; base < end; base += SCAN_BLOCK * PER_THREAD) {
        const int first = base + LOCAL_ID * PER_THREAD;
        Total own[PER_THREAD];
        Total sum = 0;
        UNROLL
        for (int k = 0; k < PER_THREAD; k++) {
            own[k] = first + k < end ? counts[first + k] : 0;
            sum += own[k];
        }
        const BlockSums sums = scanBlock(sum, warpSums);
        Total start = carried + sums.before;
        carried += sums.all;
        UNROLL
        for (int k = 0; k < PER_THREAD; k++) {
            if (first + k < end)
                starts[first + k] = start;
            start += own[k];
        }
    }
    return carried;
}
