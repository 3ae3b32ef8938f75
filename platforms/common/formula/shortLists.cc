// Writes the short lists that pairWalk.cc describes. A subwarp owns a row.

#include "stepRows.cc"

KERNEL void BLOCKS_OF(TILE_BLOCK, 8) writeShortLists(CELL_PARAMETERS, int numItems, GLOBAL int* RESTRICT lists) {
    ENTER_COLUMNS;
    FOR_EACH_SUBWARP_ITEM (item, numItems) {
        ENTER_ROWS_SYSTEM(item);
        Row row = makeRowWithImages(ROWS_POINT(item), IS_BUSY(item), metric, groups);
        GLOBAL int* list = lists + (mm_long)item * SHORT_LIST_SIZE;
        const unsigned int subwarp = (0xffffffffu >> (32 - SUBWARP_SIZE)) << (LANE - SUBWARP_LANE);
        int length = 0;
        FOR_EACH_SPAN (row) {
            FOR_EACH_CANDIDATE (pair, row) {
                const unsigned int finders = warpBallot(pair.isPossible) & subwarp;
                const int entry = 1 + length + countBits(finders & ((1u << LANE) - 1));
                if (pair.isPossible && entry < SHORT_LIST_SIZE)
                    list[entry] = place;
                length += countBits(finders);
            }
            row.isBusy = row.isBusy && length < SHORT_LIST_SIZE;
        }
        if (IS_BUSY(item) && SUBWARP_LANE == 0)
            list[0] = length;
    }
}
