// Exclusive prefix sums by a block of BLOCK threads. The including file defines Total, the type of the sums.
//
// A long array is cut into segments, one for each block. A first pass sums each segment, and a second writes the
// starts.

#include "base.cc"

#define PER_THREAD 4
#define NUM_WARP_SUMS (BLOCK / LANES + 1)

// Returns the sum over the threads before this one. The sum over all of them is left in warpSums[BLOCK / LANES].
FUNCTION Total scanBlock(Total value, LOCAL_ARG Total* warpSums) {
    Total upToHere = value;
    for (int distance = 1; distance < LANES; distance *= 2) {
        const Total earlier = warpShuffle(upToHere, LANE - distance);
        upToHere += LANE >= distance ? earlier : 0;
    }
    SYNC_THREADS;
    if (LANE == LANES - 1)
        warpSums[LOCAL_ID / LANES + 1] = upToHere;
    SYNC_THREADS;
    if (LOCAL_ID == 0) {
        warpSums[0] = 0;
        for (int warp = 1; warp <= BLOCK / LANES; warp++)
            warpSums[warp] += warpSums[warp - 1];
    }
    SYNC_THREADS;
    return warpSums[LOCAL_ID / LANES] + upToHere - value;
}

FUNCTION int findSegmentStart(int segment, int numSegments, int count) {
    return (int)((mm_long)count * segment / numSegments);
}

// The sum of counts[begin] up to counts[end].
FUNCTION Total sumRange(GLOBAL const Total* RESTRICT counts, int begin, int end, LOCAL_ARG Total* warpSums) {
    Total sum = 0;
    for (int k = begin + LOCAL_ID; k < end; k += BLOCK)
        sum += counts[k];
    scanBlock(sum, warpSums);
    return warpSums[BLOCK / LANES];
}

// Writes the starts of that range, of which the first is `carried`, and returns the start that follows it.
FUNCTION Total scanRange(GLOBAL const Total* RESTRICT counts, int begin, int end, Total carried,
                         GLOBAL Total* RESTRICT starts, LOCAL_ARG Total* warpSums) {
    for (int base = begin; base < end; base += BLOCK * PER_THREAD) {
        const int first = base + LOCAL_ID * PER_THREAD;
        Total own[PER_THREAD];
        Total sum = 0;
        UNROLL
        for (int k = 0; k < PER_THREAD; k++) {
            own[k] = first + k < end ? counts[first + k] : 0;
            sum += own[k];
        }
        Total start = carried + scanBlock(sum, warpSums);
        carried += warpSums[BLOCK / LANES];
        UNROLL
        for (int k = 0; k < PER_THREAD; k++) {
            if (first + k < end)
                starts[first + k] = start;
            start += own[k];
        }
    }
    return carried;
}
