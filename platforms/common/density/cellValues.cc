// Short-ranged densities. A subwarp owns a row, and each lane sums its share of the candidates.
// With MANY_IMAGES a source may have several images in range, and in a system where it can, every pair is doubtful.

#include "pairWalk.cc"

#include "imageSums.cc"

// Float can add up the images of a source if they are no more than this. Otherwise rowValue.cc computes the row.
#define MOST_FLOAT_IMAGES 4096

// This lane's sum over the pairs that need double precision. Walking them apart keeps the main loop's registers few.
OUT_OF_LINE Scalar sumDoubtfulPairs(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT coefficients,
                                    MeasureConstants constants, Point point, bool isBusy) {
#ifdef MANY_IMAGES
    const Row row = makeRowWithImages(point, isBusy, metric, groups);
    const ImageReach reach = prepareImages(geometry, sqrt(threshold));
    const bool hasTooMany = countImagesInReach(geometry, sqrt(threshold)) > MOST_FLOAT_IMAGES;
#else
    const Row row = makeRowOf(point, isBusy, metric, groups);
#endif
    Scalar sum = 0;
    FOR_EACH_PAIR (pair, row) {
        if (pair.isSure)
            continue;
#ifdef MANY_IMAGES
        if (!metric->hasSingleImage) {
            sum = hasTooMany ? NOT_A_NUMBER
                             : COMBINE_TERMS(sum, sumImages(positions, point.id, pair.source.id, geometry, reach,
                                                            threshold, COEFFICIENT_OF(pair.source.id), constants));
            continue;
        }
#endif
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
        Scalar sum = 0;
        int hasDoubts = !metric->hasSingleImage;
        FOR_EACH_PAIR (pair, row) {
            const Scalar r2 = toNanometers(pair, unit).square;
            if (pair.isSure)
                sum = COMBINE_TERMS(sum, measureTerm(r2, COEFFICIENT_OF(pair.source.id), constants));
            else
                hasDoubts = 1;
        }
        if (warpAny(hasDoubts))
            sum = COMBINE_TERMS(
                sum, sumDoubtfulPairs(CELL_ARGUMENTS, threshold, coefficients, constants, row.point, IS_BUSY(item)));
        REDUCE_OVER_SUBWARP(sum, COMBINE_TERMS);
        if (IS_BUSY(item) && SUBWARP_LANE == 0)
            sums[ROW_OF(item)] = sum;
    }
}
