// The near parts of a sum by mesh, in units of the cutoff. A subwarp owns a row, and each lane sums its share of the
// candidates. A near part fades to 0 at the cutoff, so only pairs that are very close need double precision.

#include "cells.cc"

#include "farPart.cc"

#define NEAR_PARAMETERS GLOBAL const float *RESTRICT weights, FarPolynomial polynomial, double inverseCutoff

// This lane's sum over those pairs. Walking them apart keeps the main loop's registers few.
OUT_OF_LINE double sumClosePairs(CELL_PARAMETERS, NEAR_PARAMETERS, Point point, bool isBusy) {
    GLOBAL const Position* x = positions + spans[0].firstPosition;
    double sum = 0;
    FOR_EACH_SPAN (point, isBusy) {
        FOR_EACH_PLACE (place) {
            const Point source = sorted[place];
            if (square(separate(point, source, metric->shape)) >= metric->tooClose ||
                getKey(point.id, groups) == getKey(source.id, groups))
                continue;
            const double s = findSquareInCutoffs(x[source.id], x[point.id], inverseCutoff);
            if (s < 1)
                sum += WEIGHT_OF(source.id) * (computeTermExactly(s) - computePolynomial((float)s, polynomial));
        }
    }
    return sum;
}

KERNEL void BLOCKS_OF(TILE_BLOCK, 8)
    sumNearParts(CELL_PARAMETERS, NEAR_PARAMETERS, GLOBAL const Layout* RESTRICT layout, int firstRow, int count,
                 GLOBAL double* RESTRICT sums) {
    FOR_EACH_SUBWARP_ITEM (item, count) {
        const Shape shape = metric->shape;
        const float tooClose = metric->tooClose;
        const float unit = (float)(layout->unit * inverseCutoff);
        const Point point = POINT_OF(firstRow + item);
        const int key = getKey(point.id, groups);
        float sum = 0;
        int hasClosePairs = 0;
        FOR_EACH_SPAN (point, IS_BUSY(item)) {
            FOR_EACH_PLACE (place) {
                const Point source = sorted[place];
                const float r2 = square(separate(point, source, shape));
                const float s = r2 * (unit * unit);
                const bool isNear = s < 1 && getKey(source.id, groups) != key;
                if (isNear && r2 < tooClose)
                    hasClosePairs = 1;
                else if (isNear)
                    sum = fma(WEIGHT_OF(source.id), computeTerm(s) - computePolynomial(s, polynomial), sum);
            }
        }
        double total = sum;
        if (warpAny(hasClosePairs))
            total += sumClosePairs(CELL_ARGUMENTS, weights, polynomial, inverseCutoff, point, IS_BUSY(item));
        REDUCE_OVER_SUBWARP(total, ADD);
        if (IS_BUSY(item) && SUBWARP_LANE == 0)
            sums[ROW_OF(firstRow + item)] = total;
    }
}
