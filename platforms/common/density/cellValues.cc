// Short-ranged densities. A subwarp owns a row, and each lane sums its share of the candidates.
// If a box on the device turns out to have several images in range, the sum is NaN, and rowValue.cc computes the row.

#include "pairWalk.cc"

#include "measure.cc"

// This lane's sum over the pairs that need double precision. Walking them apart keeps the main loop's registers few.
OUT_OF_LINE Scalar sumDoubtfulPairs(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT coefficients,
                                    MeasureConstants constants, Point point, bool isBusy) {
    const Row row = makeRowOf(point, isBusy, metric, groups);
    Scalar sum = 0;
    FOR_EACH_PAIR (pair, row) {
        if (pair.isSure)
            continue;
        const Separation s = SEPARATE_EXACTLY(pair, row);
        if (s.isInside)
            sum = COMBINE_TERMS(sum, measureTerm(s.square, COEFFICIENT_OF(pair.source.id), constants));
    }
    return sum;
}

KERNEL void BLOCKS_OF(TILE_BLOCK, 8)
    sumCells(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT coefficients, MeasureConstants constants,
             GLOBAL double* RESTRICT sums) {
    FOR_EACH_SUBWARP_ITEM (item, numRows) {
        ENTER_SYSTEM(item);
        const Row row = makeRowOf(POINT_OF(item), IS_BUSY(item) && metric->hasSingleImage, metric, groups);
        const Scalar unit = metric->unit;
        Scalar sum = metric->hasSingleImage ? 0 : NOT_A_NUMBER;
        int hasDoubts = 0;
        FOR_EACH_PAIR (pair, row) {
            const Scalar r2 = toNanometers(pair, unit).square;
            if (pair.isSure)
                sum = COMBINE_TERMS(sum, measureTerm(r2, COEFFICIENT_OF(pair.source.id), constants));
            else
                hasDoubts = 1;
        }
        if (warpAny(hasDoubts))
            sum = COMBINE_TERMS(
                sum, sumDoubtfulPairs(CELL_ARGUMENTS, threshold, coefficients, constants, row.point, row.isBusy));
        REDUCE_OVER_SUBWARP(sum, COMBINE_TERMS);
        if (IS_BUSY(item) && SUBWARP_LANE == 0)
            sums[ROW_OF(item)] = sum;
    }
}
