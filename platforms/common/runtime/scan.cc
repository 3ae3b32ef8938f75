// Exclusive prefix sums of Totals, in two passes over contiguous segments, one for each block.

#include "base.cc"

#define PER_THREAD 4

#ifdef OF_CELLS
typedef int Total;
#define LENGTH_PARAMETER GLOBAL const Layout* RESTRICT layout
#define LENGTH layout->numCells
#else
typedef mm_long Total;
#define LENGTH_PARAMETER int numRows
#define LENGTH numRows
#endif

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

KERNEL void sumSegments(GLOBAL const Total* RESTRICT counts, LENGTH_PARAMETER, int numSegments,
                        GLOBAL Total* RESTRICT segmentSums) {
    LOCAL Total warpSums[BLOCK / LANES + 1];
    for (int segment = GROUP_ID; segment < numSegments; segment += NUM_GROUPS) {
        const int end = findSegmentStart(segment + 1, numSegments, LENGTH);
        Total sum = 0;
        for (int k = findSegmentStart(segment, numSegments, LENGTH) + LOCAL_ID; k < end; k += BLOCK)
            sum += counts[k];
        scanBlock(sum, warpSums);
        if (LOCAL_ID == 0)
            segmentSums[segment] = warpSums[BLOCK / LANES];
    }
}

// Writes one more start than there are counts, and a copy of that last one to `total`.
KERNEL void scanSegments(GLOBAL const Total* RESTRICT counts, LENGTH_PARAMETER, int numSegments,
                         GLOBAL const Total* RESTRICT segmentSums, GLOBAL Total* RESTRICT starts,
                         GLOBAL Total* RESTRICT total) {
    LOCAL Total warpSums[BLOCK / LANES + 1];
    for (int segment = GROUP_ID; segment < numSegments; segment += NUM_GROUPS) {
        Total earlier = 0;
        for (int k = LOCAL_ID; k < segment; k += BLOCK)
            earlier += segmentSums[k];
        scanBlock(earlier, warpSums);
        Total carried = warpSums[BLOCK / LANES];

        const int end = findSegmentStart(segment + 1, numSegments, LENGTH);
        for (int base = findSegmentStart(segment, numSegments, LENGTH); base < end; base += BLOCK * PER_THREAD) {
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
        if (segment == numSegments - 1 && LOCAL_ID == 0)
            starts[LENGTH] = total[0] = carried;
    }
}
