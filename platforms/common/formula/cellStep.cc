// A step of a formula over the pairs within its cutoff. A subwarp owns a row, and each lane sums its share of the
// pairs.

#include "stepRows.cc"

#include "pairTerms.cc"

#ifdef USES_LISTS
#define FOR_EACH_TERM(pair, row) FOR_EACH_LISTED_PAIR (pair, row, list)
#else
#define FOR_EACH_TERM(pair, row) FOR_EACH_PAIR (pair, row)
#endif

// A power of two.
#define MOST_DOUBTS 8

// Adds the pairs with the atoms in `doubts` to a lane's sums, in double. If there were too many to note, or the sums
// have left the range of a float, it starts again. Doing that apart keeps the main loop's registers few.
OUT_OF_LINE Terms settleDoubts(CELL_PARAMETERS, TERM_PARAMETERS, GLOBAL const Quad* records, int numQuads,
                               GLOBAL const int* list, int item, bool isBusy, Terms sums, const int* doubts,
                               int numDoubts) {
    const Row row = makeRowWithImages(ROWS_POINT(item), isBusy, metric, groups);
    const bool areMany = !metric->hasSingleImage;
    const bool startsAgain = numDoubts > MOST_DOUBTS || !areFinite(sums);
#pragma unroll 1
    for (int k = 0; k < numDoubts && !startsAgain; k++)
        sums = addTerms(sums, FIND_TERMS_EXACTLY(positions, 0, row.point.id, doubts[k], areMany));
    if (!warpAny(startsAgain))
        return sums;
    sums = startsAgain ? makeTerms(0) : sums;
    FOR_EACH_TERM (pair, row)
        if (startsAgain)
            sums = addTerms(sums, FIND_TERMS_EXACTLY(positions, 0, row.point.id, pair.source.id, areMany));
    return sums;
}

KERNEL void BLOCKS_OF(TILE_BLOCK, RESIDENT_BLOCKS)
    sumOverCells(CELL_PARAMETERS, int numItems, GLOBAL const int* RESTRICT lists, TERM_PARAMETERS, RECORD_PARAMETERS) {
    ENTER_COLUMNS;
    FOR_EACH_SUBWARP_ITEM (item, numItems) {
        ENTER_ROWS_SYSTEM(item);
        const Row row = makeRowWithImages(ROWS_POINT(item), IS_BUSY(item), metric, groups);
        GLOBAL const int* list = lists + (mm_long)item * SHORT_LIST_SIZE;
        const Frame frame = loadFrame(geometry, metric->unit);
        const int first = spans[system].firstPosition;
        Terms sums = makeTerms(0);
        int doubts[MOST_DOUBTS], numDoubts = 0;
        FOR_EACH_TERM (pair, row) {
            Terms terms;
            if (pair.isSure && FIND_TERMS(&terms, pair.d, pair.square, first, row.point.id, pair.source.id))
                sums = addTerms(sums, terms);
            else
                doubts[numDoubts++ & (MOST_DOUBTS - 1)] = pair.source.id;
        }
        if (warpAny(numDoubts > 0 || !areFinite(sums)))
            sums = settleDoubts(CELL_ARGUMENTS, TERM_ARGUMENTS, RECORD_AT(first), numQuads, list, item, row.isBusy,
                                sums, doubts, numDoubts);
        FOR_EACH_OUTPUT (k)
            REDUCE_OVER_SUBWARP(sums.outputs[k], ADD);
        if (IS_BUSY(item) && SUBWARP_LANE == 0)
            STORE_OUTPUTS(first + ROWS_ATOM(item), ROW_OF(item), sums.outputs)
    }
}
