// Short-ranged densities. A subwarp owns a row, and each lane sums its share of the candidates.
// If a box on the device turns out to have several images in range, the sum is NaN, and rowValue.cc computes the row.

#include "cellPairs.cc"

#include "measure.cc"

// This lane's sum over the pairs that need double precision. Walking them apart keeps the main loop's registers few.
OUT_OF_LINE Scalar sumDoubtfulPairs(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT coefficients,
                                    MeasureConstants constants, Point point, bool isBusy) {
    Scalar sum = 0;
    FOR_EACH_SPAN (point, isBusy) {
        FOR_EACH_PLACE (place) {
            const Point source = sorted[place];
            Separation s;
            if (!separateRoughly(point, source, loadDistanceTest(metric), groups, &s))
                continue;
            s = separateExactly(positions[point.id], positions[source.id], geometry, threshold);
            if (s.isInside)
                sum = COMBINE_TERMS(sum, measureTerm(s.square, COEFFICIENT_OF(source.id), constants));
        }
    }
    return sum;
}

KERNEL void BLOCKS_OF(TILE_BLOCK, 8)
    sumCells(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT coefficients, MeasureConstants constants,
             GLOBAL double* RESTRICT sums) {
    FOR_EACH_SUBWARP_ITEM (item, numRows) {
        ENTER_SYSTEM(item);
        const DistanceTest test = loadDistanceTest(metric);
        const Point point = POINT_OF(item);
        const bool walks = IS_BUSY(item) && metric->hasSingleImage;
        Scalar sum = metric->hasSingleImage ? 0 : NOT_A_NUMBER;
        int hasDoubts = 0;
        FOR_EACH_SPAN (point, walks) {
            FOR_EACH_PLACE (place) {
                const Point source = sorted[place];
                Separation s;
                if (separateRoughly(point, source, test, groups, &s))
                    hasDoubts = 1;
                if (s.isInside)
                    sum = COMBINE_TERMS(sum, measureTerm(s.square, COEFFICIENT_OF(source.id), constants));
            }
        }
        if (warpAny(hasDoubts))
            sum =
                COMBINE_TERMS(sum, sumDoubtfulPairs(CELL_ARGUMENTS, threshold, coefficients, constants, point, walks));
        REDUCE_OVER_SUBWARP(sum, COMBINE_TERMS);
        if (IS_BUSY(item) && SUBWARP_LANE == 0)
            sums[ROW_OF(item)] = sum;
    }
}
