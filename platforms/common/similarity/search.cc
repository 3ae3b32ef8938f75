// The nearest rows by sum of absolute byte differences. A key is distance * 2^32 + row, so the smallest keys are the
// answer. A block makes the keys of BLOCK rows for one query, and keeps only its smallest few.

#include "base.cc"

// A warp reads this many rows at once, to have enough loads in flight.
#define ROWS_AT_ONCE (LANES > 1 ? 4 : 1)
#define NO_KEY (~(mm_ulong)0)

// Each thread ranks its own key. Every thread of the block must call this.
FUNCTION void keepSmallest(LOCAL_ARG const mm_ulong* keys, int numKept, GLOBAL mm_ulong* kept) {
    SYNC_THREADS;
    const mm_ulong key = keys[LOCAL_ID];
    int rank = 0;
#pragma unroll 16
    for (int k = 0; k < BLOCK; k++)
        rank += keys[k] < key ? 1 : 0;
    // Missing keys come last in the block, and all have the same rank.
    const int place = key == NO_KEY ? (int)LOCAL_ID : rank;
    if (place < numKept)
        kept[place] = key;
    SYNC_THREADS;
}

// Rows and queries are padded with zeros to `width` words of 16 bytes.
KERNEL void searchRows(GLOBAL const uint4* RESTRICT rows, int numRows, int width, GLOBAL const uint4* RESTRICT queries,
                       int numQueries, int numKept, GLOBAL mm_ulong* RESTRICT kept) {
    LOCAL mm_ulong keys[BLOCK];
    const int numChunks = (numRows - 1) / BLOCK + 1;
    // Neighboring blocks share a chunk, so that several queries read it from memory once.
    for (int item = GROUP_ID; item < numChunks * numQueries; item += NUM_GROUPS) {
        const int chunk = item / numQueries;
        const int query = item % numQueries;
        for (int first = LOCAL_ID - LANE; first < (int)LOCAL_ID - LANE + LANES; first += ROWS_AT_ONCE) {
            const mm_long firstRow = (mm_long)chunk * BLOCK + first;
            unsigned int sums[ROWS_AT_ONCE] = {0};
#pragma unroll 2
            for (int word = LANE; word < width; word += LANES) {
                const uint4 q = queries[(mm_long)query * width + word];
                UNROLL
                for (int r = 0; r < ROWS_AT_ONCE; r++) {
                    const uint4 w = rows[min(firstRow + r, (mm_long)numRows - 1) * width + word];
                    sums[r] += byteDistance(w.x, q.x) + byteDistance(w.y, q.y) + byteDistance(w.z, q.z) +
                               byteDistance(w.w, q.w);
                }
            }
            UNROLL
            for (int r = 0; r < ROWS_AT_ONCE; r++) {
                REDUCE_OVER_WARP(sums[r], ADD);
                if (LANE == 0)
                    keys[first + r] = firstRow + r < numRows ? (mm_ulong)sums[r] << 32 | (firstRow + r) : NO_KEY;
            }
        }
        keepSmallest(keys, numKept, kept + ((mm_long)query * numChunks + chunk) * numKept);
    }
}

// Thins each query's keys out again.
KERNEL void thinKeys(GLOBAL const mm_ulong* RESTRICT candidates, int numCandidates, int numQueries, int numKept,
                     GLOBAL mm_ulong* RESTRICT kept) {
    LOCAL mm_ulong keys[BLOCK];
    const int numChunks = (numCandidates - 1) / BLOCK + 1;
    for (int item = GROUP_ID; item < numChunks * numQueries; item += NUM_GROUPS) {
        const int index = item % numChunks * BLOCK + LOCAL_ID;
        keys[LOCAL_ID] =
            index < numCandidates ? candidates[(mm_long)(item / numChunks) * numCandidates + index] : NO_KEY;
        keepSmallest(keys, numKept, kept + (mm_long)item * numKept);
    }
}
