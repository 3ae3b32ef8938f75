// Densities over all pairs. Each chunk's sum is stored by itself, and rowValue.cc adds them in order. A sum that
// cannot be trusted is NaN, which makes rowValue.cc compute the row again in double.

#include "tiles.cc"

#include "measure.cc"
#include "tileImages.cc"

// Terms are added in runs of this many, after which a product must be brought back into range.
#define RUN 4

typedef struct {
    Scalar unitSquare, tooClose, inside, outside;
} Thresholds;

#ifdef IS_PRODUCT
// The product of the squared distances, as mantissa * 2^exponent. `lowest` notices an underflow.
typedef struct {
    Scalar mantissa, lowest;
    int tileExponent;
    mm_long exponent;
} Sum;

#define EMPTY_SUM                                                                                                      \
    { 1, 1, 0, 0 }
#define SMALLEST_RUN 1e-30f

FUNCTION void addPair(Sum* sum, Scalar r2, bool isPair, Scalar coefficient, Thresholds limits, MeasureConstants c) {
    sum->mantissa *= isPair ? r2 : 1;
}

FUNCTION void endRun(Sum* sum) {
    sum->lowest = fmin(sum->lowest, sum->mantissa);
#ifdef WIDE
    int exponent;
    sum->mantissa = frexp(sum->mantissa, &exponent);
    sum->tileExponent += exponent;
#else
    const int bits = floatToBits(sum->mantissa);
    sum->tileExponent += (bits >> 23) - 127;
    sum->mantissa = bitsToFloat((bits & 0x007fffff) | 0x3f800000);
#endif
}

FUNCTION void endTile(Sum* sum) {
    sum->exponent += sum->tileExponent;
    sum->tileExponent = 0;
}

FUNCTION double getTotal(Sum sum) {
    return sum.lowest < SMALLEST_RUN ? NOT_A_NUMBER : (double)sum.exponent + log2(sum.mantissa);
}
#else
// Each tile is summed by itself, and the tiles with compensation for rounding. The bound on weighted logarithms is too
// tight for that, as light terms vanish beside a heavy one, so there each term is compensated.
typedef struct {
    Scalar tile, total, lost;
} Sum;

#define EMPTY_SUM                                                                                                      \
    { 0, 0, 0 }

FUNCTION void endTile(Sum* sum) {
#ifdef IS_UNION
    sum->total = unite(sum->total, sum->tile);
#else
    const Scalar addend = sum->tile + sum->lost;
    const Scalar total = sum->total + addend;
    sum->lost = addend - (total - sum->total);
    sum->total = total;
#endif
    sum->tile = 0;
}

FUNCTION void addPair(Sum* sum, Scalar r2, bool isPair, Scalar coefficient, Thresholds limits, MeasureConstants c) {
    bool isDoubtful = r2 < limits.tooClose;
#ifdef HAS_CUTOFF
    if (r2 > limits.outside || !isPair)
        return;
#ifdef JUMPS_AT_CUTOFF
    isDoubtful = isDoubtful || r2 >= limits.inside;
#endif
#endif
    const Scalar term = isDoubtful ? NOT_A_NUMBER : measureTerm(r2 * limits.unitSquare, coefficient, c);
    if (isPair)
        sum->tile = COMBINE_TERMS(sum->tile, term);
#ifdef IS_LOGARITHM
    endTile(sum);
#endif
}

FUNCTION void endRun(Sum* sum) {}

FUNCTION double getTotal(Sum sum) {
    return (double)sum.total + sum.lost;
}
#endif

#ifdef HAS_CUTOFF
// Points have their keys. Without groups, equal keys are one atom, whose own images count.
FUNCTION void addImages(Sum* sum, Point row, Point column, Scalar coefficient, GLOBAL const Metric* metric,
                        Thresholds limits, MeasureConstants c) {
#ifdef HAS_GROUPS
    if (row.id == column.id)
        return;
#endif
    if (hasTooManyImages(metric)) {
        sum->tile = NOT_A_NUMBER;
        return;
    }
    const Shape shape = metric->shape;
    FOR_EACH_IMAGE (walk, row, column) {
        addPair(sum, square(separateImage(walk, shape)), row.id != column.id || !isHomeCell(walk), coefficient, limits,
                c);
        endTile(sum);
    }
}
#endif

KERNEL void sumTiles(TILE_PARAMETERS, GLOBAL const Scalar* RESTRICT coefficients, MeasureConstants constants,
                     GLOBAL const SumSpan* RESTRICT sumSpans, GLOBAL double* RESTRICT partialSums) {
    LOCAL Point tile[TILE_BLOCK];
    LOCAL Scalar tileCoefficients[TILE_BLOCK];
    LOCAL Images localImages;
    LOCAL_ARG Images* images = localAddress(localImages);
    FOR_EACH_TILE_ITEM (item) {
        const TileItem t = TILE_ITEM(item);
        GLOBAL const Metric* metric = metrics + t.system;
        loadImages(images, metric);
#ifdef HAS_CUTOFF
        const bool hasSingleImage = metric->hasSingleImage;
#endif
        const Shape shape = metric->shape;
        const Thresholds limits = {metric->unit * metric->unit, metric->tooClose, metric->surelyInside,
                                   metric->surelyOutside};
        Point rows[ROWS];
        Sum sums[ROWS];
        UNROLL
        for (int r = 0; r < ROWS; r++) {
            const Sum empty = EMPTY_SUM;
            rows[r] = withKey(t.rows[min(t.firstRow + r * TILE_BLOCK, t.numRows - 1)], groups);
            sums[r] = empty;
        }

#define ADD_COLUMNS(first, count)                                                                                      \
    UNROLL                                                                                                             \
    for (int k = 0; k < count; k++) {                                                                                  \
        const Point column = tile[first + k];                                                                          \
        UNROLL                                                                                                         \
        for (int r = 0; r < ROWS; r++) {                                                                               \
            const Scalar r2 = findNearestSquare(rows[r], column, shape, images);                                       \
            addPair(&sums[r], r2, rows[r].id != column.id, tileCoefficients[first + k], limits, constants);            \
            if (k == count - 1)                                                                                        \
                endRun(&sums[r]);                                                                                      \
        }                                                                                                              \
    }

        for (int first = t.begin; first < t.end; first += TILE_BLOCK) {
            LOAD_TILE(tile, t, first, tileCoefficients[LOCAL_ID] = COEFFICIENT_OF(source.id))
            const int numColumns = t.firstRow < t.numRows ? min(TILE_BLOCK, t.end - first) : 0;
            int next = 0;
#ifdef HAS_CUTOFF
#pragma unroll 1
            for (; next < numColumns && !hasSingleImage; next++) {
                UNROLL
                for (int r = 0; r < ROWS; r++)
                    addImages(&sums[r], rows[r], tile[next], tileCoefficients[next], metric, limits, constants);
            }
#endif
            for (; next + RUN <= numColumns; next += RUN) {
                ADD_COLUMNS(next, RUN)
            }
#pragma unroll 1
            for (; next < numColumns; next++) {
                ADD_COLUMNS(next, 1)
            }
            UNROLL
            for (int r = 0; r < ROWS; r++)
                endTile(&sums[r]);
        }

        UNROLL
        for (int r = 0; r < ROWS; r++) {
            const int row = t.firstRow + r * TILE_BLOCK;
            GLOBAL double* sum = partialSums + (sumSpans[t.system].first + (mm_long)t.chunk * t.numRows + row);
#ifdef WIDE
            if (row < t.numRows)
                *sum = numSkipped == 0 ? getTotal(sums[r]) : COMBINE_TERMS(*sum, getTotal(sums[r]));
#else
            if (row < t.numRows)
                *sum = getTotal(sums[r]);
#endif
        }
    }
}
