// A step of a formula without a cutoff. A thread owns a row against one chunk of the columns, and then a second kernel
// adds up each row's chunks in order.

#define ROWS 1
#include "tiles.cc"

#include "pairTerms.cc"

// A system's partial sums start at sumSpans[system].first: for each chunk and output, a number for every row.
KERNEL void BLOCKS_OF(TILE_BLOCK, RESIDENT_BLOCKS)
    sumOverTiles(TILE_PARAMETERS, GLOBAL const SystemSpan* RESTRICT spans, GLOBAL const Position* RESTRICT positions,
                 GLOBAL const Geometry* RESTRICT geometries, int geometryStride, TERM_PARAMETERS, RECORD_PARAMETERS,
                 GLOBAL const SumSpan* RESTRICT sumSpans, GLOBAL double* RESTRICT partialSums) {
    LOCAL Point tile[TILE_BLOCK];
    LOCAL int tileAtoms[TILE_BLOCK];
    LOCAL Images localImages;
    LOCAL_ARG Images* images = localAddress(localImages);
    FOR_EACH_TILE_ITEM (item) {
        const TileItem t = TILE_ITEM(item);
        GLOBAL const Metric* metric = metrics + t.system;
        GLOBAL const Geometry* geometry = geometries + t.system * geometryStride;
        loadImages(images, metric);
        const Shape shape = metric->shape;
        const Frame frame = loadFrame(geometry, metric->unit);
        const int first = spans[t.system].firstPosition;
        const int atom = t.rows[min(t.firstRow, t.numRows - 1)].id;
        const Point row = withKey(t.rows[min(t.firstRow, t.numRows - 1)], groups);
        GLOBAL double* sums = partialSums + (sumSpans[t.system].first + (mm_long)t.chunk * NUM_OUTPUTS * t.numRows);
        double totals[NUM_OUTPUTS] = {0};
        for (int begin = t.begin; begin < t.end; begin += TILE_BLOCK) {
            LOAD_TILE(tile, t, begin, tileAtoms[LOCAL_ID] = source.id)
            const int numColumns = t.firstRow < t.numRows ? min(TILE_BLOCK, t.end - begin) : 0;
            // Sums that have left the range of a float are made again, with every pair in double.
            Terms share = makeTerms(NOT_A_NUMBER);
            for (int round = 0; round < 2 && !areFinite(share); round++) {
                const Scalar tooClose = round == 0 ? metric->tooClose : INFINITE;
                share = makeTerms(0);
#pragma unroll 1
                for (int k = 0; k < numColumns; k++) {
                    const Point column = tile[k];
                    const Vector d = nearestVector(separate(row, column, shape), images);
                    if (row.id == column.id)
                        continue;
                    Terms terms;
                    if (!(square(d) >= tooClose) || !FIND_TERMS(&terms, d, square(d), first, atom, tileAtoms[k]))
                        terms = FIND_TERMS_EXACTLY(positions + first, first, atom, tileAtoms[k], false);
                    share = addTerms(share, terms);
                }
            }
            FOR_EACH_OUTPUT (k)
                totals[k] += share.outputs[k];
        }
        if (t.firstRow < t.numRows) {
            FOR_EACH_OUTPUT (k) {
                GLOBAL double* sum = sums + ((mm_long)k * t.numRows + t.firstRow);
                *sum = numSkipped == 0 ? totals[k] : *sum + totals[k];
            }
        }
    }
}

// The rows are `count` of the batch's Points, from firstPoint on.
KERNEL void addChunks(GLOBAL const Point* RESTRICT points, int firstPoint, int count,
                      GLOBAL const int* RESTRICT systemOfPoint, GLOBAL const SystemSpan* RESTRICT spans, int numSystems,
                      GLOBAL const TileSpan* RESTRICT tileSpans, RECORD_PARAMETERS,
                      GLOBAL const SumSpan* RESTRICT sumSpans, GLOBAL const double* RESTRICT partialSums) {
    FOR_EACH_ITEM (row, count) {
        const int system = numSystems > 1 ? systemOfPoint[firstPoint + row] : 0;
        const TileSpan tiles = tileSpans[system];
        GLOBAL const double* sums = partialSums + (sumSpans[system].first + firstPoint + row - tiles.firstRow);
        double totals[NUM_OUTPUTS] = {0};
        for (int chunk = 0; chunk < sumSpans[system].numChunks; chunk++) {
            FOR_EACH_OUTPUT (k)
                totals[k] += sums[((mm_long)chunk * NUM_OUTPUTS + k) * tiles.numRows];
        }
        STORE_OUTPUTS(spans[system].firstPosition + points[firstPoint + row].id, row, totals)
    }
}
