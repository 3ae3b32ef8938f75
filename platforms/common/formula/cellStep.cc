// A step of a formula over the pairs within its cutoff. A subwarp owns a row, and each lane sums its share of the
// pairs.
//
// The rows are the particles unless ROWS_ARE_SOURCES, and the columns are the sources unless COLUMNS_ARE_PARTICLES,
// which is only for a single system.

#include "pairWalk.cc"

#include "pairTerms.cc"

#ifdef IS_COSTLY
#define FOR_EACH_TERM(pair, row) FOR_EACH_QUEUED_PAIR (pair, row, places)
#else
#define FOR_EACH_TERM(pair, row) FOR_EACH_PAIR (pair, row)
#endif

KERNEL void BLOCKS_OF(TILE_BLOCK, RESIDENT_BLOCKS)
    sumOverCells(CELL_PARAMETERS, int numItems, TERM_PARAMETERS, RECORD_PARAMETERS) {
    int places[QUEUE_LENGTH];
#ifdef COLUMNS_ARE_PARTICLES
    cellStarts += spans[1].firstCell;
#endif
    FOR_EACH_SUBWARP_ITEM (item, numItems) {
#ifdef ROWS_ARE_SOURCES
        ENTER_SYSTEM_NUMBER(spans[1].firstSource > item ? 0 : systemOfPoint[numRows + item]);
        Row row = makeRowOf(sorted[item], IS_BUSY(item), metric, groups);
#else
        ENTER_SYSTEM(item);
        Row row = ROW_AT(item);
#endif
        // With many images no pair is sure, and an atom without a group meets its own.
        const bool areMany = !metric->hasSingleImage;
#ifndef HAS_GROUPS
        row.key = areMany ? KEY_OF_NO_ATOM : row.key;
#endif
        const Frame frame = loadFrame(geometry, metric->unit);
        const int first = spans[system].firstPosition;
        Terms sums = makeTerms(0);
        for (bool isFirst = true;; isFirst = false) {
            FOR_EACH_TERM (pair, row)
                ADD_TERMS(sums, pair.isSure, pair.d, pair.square, positions, first, row.point.id, pair.source.id,
                          areMany)
            // A lane whose sums have left the range of a float goes round again, with every pair in double.
            const bool isDue = isFirst && !areFinite(sums);
            if (!warpAny(isDue))
                break;
            sums = isDue ? makeTerms(0) : sums;
            row.inside = 0;
            row.outside = isDue ? row.outside : -1;
        }
        FOR_EACH_OUTPUT (k)
            REDUCE_OVER_SUBWARP(sums.outputs[k], ADD);
        if (IS_BUSY(item) && SUBWARP_LANE == 0)
            STORE_OUTPUTS(first + row.point.id, ROW_OF(item), sums.outputs)
    }
}
