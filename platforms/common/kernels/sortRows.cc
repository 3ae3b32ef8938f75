// Sorts each row of a list in place, a team for each.
//
// A row longer than SORT_CHUNK goes through a bitonic network whose comparisons all put the smaller key first, so that
// the missing elements up to a power of two never move. Steps across chunks are done in memory, and sorting each chunk
// stands in for the rest.

#include "base.cc"

#include "sortChunk.cc"

FUNCTION void orderAcrossChunks(GLOBAL int* keys, int count, int mask) {
    SYNC_TEAM;
    for (int k = LANE; k < count; k += LANES) {
        const int partner = k ^ mask;
        if (k < partner && partner < count) {
            const int a = keys[k];
            const int b = keys[partner];
            keys[k] = min(a, b);
            keys[partner] = max(a, b);
        }
    }
    SYNC_TEAM;
}

KERNEL void BLOCKS_OF(TILE_BLOCK, 8)
    sortRows(GLOBAL const mm_long* RESTRICT offsets, int numRows, GLOBAL int* indices) {
    LOCAL int scratch[TILE_BLOCK / LANES][SORT_SCRATCH];
    FOR_EACH_TEAM_ITEM (row, numRows) {
        GLOBAL int* keys = indices + offsets[row];
        const int count = (int)(offsets[row + 1] - offsets[row]);
        for (int run = SORT_CHUNK; count > 1; run *= 2) {
            for (int first = 0; first < count; first += SORT_CHUNK)
                sortChunk(keys + first, min(SORT_CHUNK, count - first), scratch[LOCAL_ID / LANES]);
            if (run >= count)
                break;
            orderAcrossChunks(keys, count, 2 * run - 1);
            for (int stride = run / 2; stride >= SORT_CHUNK; stride /= 2)
                orderAcrossChunks(keys, count, stride);
        }
    }
}
