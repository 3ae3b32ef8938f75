// Sorts a row of a list with a whole warp.
//
// A row longer than SORT_CHUNK goes through a bitonic network whose comparisons all put the smaller key first, so that
// the missing elements up to a power of two never move. Steps across chunks are done in memory, and sorting each chunk
// stands in for the rest.

#include "base.cc"

#include "sortChunk.cc"

FUNCTION void orderAcrossChunks(GLOBAL int* keys, int count, int mask) {
    SYNC_WARP;
#pragma unroll 1
    for (int k = LANE; k < count; k += LANES) {
        const int partner = k ^ mask;
        if (k < partner && partner < count) {
            const int a = keys[k];
            const int b = keys[partner];
            keys[k] = min(a, b);
            keys[partner] = max(a, b);
        }
    }
    SYNC_WARP;
}

// `from` is what findRowSpace() gave. For a row of several chunks that is `row` itself.
FUNCTION void sortRow(GLOBAL const int* from, GLOBAL int* row, int count, LOCAL_ARG int* rowBuffer) {
#pragma unroll 1
    for (int run = SORT_CHUNK;; run *= 2) {
#pragma unroll 1
        for (int first = 0; warpAny(first < count); first += SORT_CHUNK)
            sortChunk(from + first, row + first, min(SORT_CHUNK, count - first), rowBuffer);
        if (!warpAny(run < count))
            break;
        orderAcrossChunks(row, count, 2 * run - 1);
        for (int stride = run / 2; stride >= SORT_CHUNK; stride /= 2)
            orderAcrossChunks(row, count, stride);
    }
}
