// Exclusive prefix sums of 64-bit counts.

#include "base.cc"

typedef mm_long Total;
#include "prefixSums.cc"

KERNEL void sumSegments(GLOBAL const Total* RESTRICT counts, int length, int numSegments,
                        GLOBAL Total* RESTRICT segmentSums) {
    LOCAL Total warpSums[NUM_WARP_SUMS];
    for (int segment = GROUP_ID; segment < numSegments; segment += NUM_GROUPS) {
        const Total sum = sumRange(counts, findSegmentStart(segment, numSegments, length),
                                   findSegmentStart(segment + 1, numSegments, length), warpSums);
        if (LOCAL_ID == 0)
            segmentSums[segment] = sum;
    }
}

// Writes one more start than there are counts, and a copy of that last one to `total`. Without segmentSums, each block
// adds up the counts before its segment itself.
KERNEL void scanSegments(GLOBAL const Total* RESTRICT counts, int length, int numSegments, int hasSegmentSums,
                         GLOBAL const Total* RESTRICT segmentSums, GLOBAL Total* RESTRICT starts,
                         GLOBAL Total* RESTRICT total) {
    LOCAL Total warpSums[NUM_WARP_SUMS];
    for (int segment = GROUP_ID; segment < numSegments; segment += NUM_GROUPS) {
        const int begin = findSegmentStart(segment, numSegments, length);
        const Total earlier =
            sumRange(hasSegmentSums ? segmentSums : counts, 0, hasSegmentSums ? segment : begin, warpSums);
        const Total next =
            scanRange(counts, begin, findSegmentStart(segment + 1, numSegments, length), earlier, starts, warpSums);
        if (segment == numSegments - 1 && LOCAL_ID == 0)
            starts[length] = total[0] = next;
    }
}
