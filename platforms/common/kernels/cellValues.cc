// Short-ranged densities. A team owns a row, and each lane sums every LANES-th candidate.

#include "cellPairs.cc"

#include "measure.cc"

KERNEL void BLOCKS_OF(BLOCK, 4) sumCells(CELL_PARAMETERS, double threshold, GLOBAL const Scalar* RESTRICT sharpnesses,
                                         MeasureConstants constants, GLOBAL double* RESTRICT sums) {
    const Ruler ruler = loadRuler(metric);
    FOR_EACH_TEAM_ITEM (item, numRows) {
        const Point point = POINT_OF(item);
        Scalar sum = 0;
        FOR_EACH_CANDIDATE (place, point) {
            if (!IS_CANDIDATE(place))
                continue;
            const Point source = sorted[place];
            const Separation s = separatePair(point, source, ruler, groups, positions, geometry, threshold);
            if (s.isInside)
                sum = COMBINE_TERMS(sum, measureTerm(square(s.d), SHARPNESS_OF(source.id), constants));
        }
        REDUCE_OVER_TEAM(sum, COMBINE_TERMS);
        if (LANE == 0)
            sums[ROW_OF(item)] = sum;
    }
}
