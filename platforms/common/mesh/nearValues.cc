// The near parts of a sum by mesh, in units of the cutoff. A subwarp owns a row, and each lane sums its share of the
// candidates. A near part fades to 0 at the cutoff, so only pairs that are very close need double precision.

#include "pairWalk.cc"

#include "farPart.cc"

#define NEAR_PARAMETERS GLOBAL const float *RESTRICT weights, FarPolynomial polynomial, double inverseCutoff

// This lane's sum over those pairs. Walking them apart keeps the main loop's registers few.
OUT_OF_LINE double sumClosePairs(CELL_PARAMETERS, NEAR_PARAMETERS, Point point, bool isBusy) {
    GLOBAL const Position* x = positions + spans[0].firstPosition;
    Row row = makeRowOf(point, isBusy, metric, groups);
    row.outside = row.tooClose;
    double sum = 0;
    FOR_EACH_PAIR (pair, row) {
        const double s = findSquareInCutoffs(x[pair.source.id], x[point.id], inverseCutoff);
        if (pair.square < row.tooClose && s < 1)
            sum += WEIGHT_OF(pair.source.id) * (computeTermExactly(s) - computePolynomial((float)s, polynomial));
    }
    return sum;
}

KERNEL void BLOCKS_OF(TILE_BLOCK, 8)
    sumNearParts(CELL_PARAMETERS, NEAR_PARAMETERS, GLOBAL const Layout* RESTRICT layout, int firstRow, int count,
                 GLOBAL double* RESTRICT sums) {
    FOR_EACH_SUBWARP_ITEM (item, count) {
        const float unit = (float)(layout->unit * inverseCutoff);
        Row row = makeRowOf(POINT_OF(firstRow + item), IS_BUSY(item), metric, groups);
        row.outside = 1 / (unit * unit);
        float sum = 0;
        int hasClosePairs = 0;
        FOR_EACH_PAIR (pair, row) {
            const float s = pair.square * (unit * unit);
            if (pair.square >= row.tooClose)
                sum = fma(WEIGHT_OF(pair.source.id), computeTerm(s) - computePolynomial(s, polynomial), sum);
            else
                hasClosePairs = 1;
        }
        double total = sum;
        if (warpAny(hasClosePairs))
            total += sumClosePairs(CELL_ARGUMENTS, weights, polynomial, inverseCutoff, row.point, row.isBusy);
        REDUCE_OVER_SUBWARP(total, ADD);
        if (IS_BUSY(item) && SUBWARP_LANE == 0)
            sums[ROW_OF(firstRow + item)] = total;
    }
}
