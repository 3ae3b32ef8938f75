// The distance product of one set with itself, using each distance for both of its atoms.
//
// A warp owns a strip of STRIP_ROWS rows, eight in each lane's registers, and walks along it in tiles of 32 columns
// from the diagonal on. In step s a lane meets column (lane + s) % 32, and the columns' sums rotate with it, so after
// 32 steps each lane holds the sum of its own column. Eight squared distances are multiplied for each logarithm, along
// rows and along columns, which makes about 8.5 instructions for a pair. The tiles of all strips are laid end to end
// and shared out evenly among the warps. Sums are added in fixed point, so their order does not matter.
//
// CUDA variant:
// CUDA variant: HAS_GROUPS
// CUDA variant: PERIODIC
// CUDA variant: PERIODIC HAS_GROUPS
// CUDA variant: PERIODIC SKEWED
// CUDA variant: PERIODIC SKEWED HAS_GROUPS

#include "points.cc"

#define ROWS (STRIP_ROWS / LANES)
#define RUN 8
#define TILES_PER_STRIP (STRIP_ROWS / LANES)
// A row's float sum goes to memory after this many tiles, before its rounding matters.
#define TILES_PER_FLUSH 8

#ifdef PERIODIC
// Whole-number coordinates wrap by themselves.
typedef Point Site;

FUNCTION Site makeSite(Point point, Point origin, Shape shape) {
    return point;
}

// This is nearestSquare() for all rows at once, so that each image is read only once.
FUNCTION void findSquares(const Site (&rows)[ROWS], Site column, Shape shape, const Images* images,
                          float (&squares)[ROWS]) {
    Vector d[ROWS];
    float gains[ROWS] = {};
    UNROLL
    for (int r = 0; r < ROWS; r++)
        d[r] = separate(rows[r], column, shape);
#ifdef SKEWED
#pragma unroll 1
    for (int k = 0; k < images->count; k++) {
        const Image v = images->vectors[k];
        UNROLL
        for (int r = 0; r < ROWS; r++)
            gains[r] = fmax(gains[r], findGain(d[r], v));
    }
#endif
    UNROLL
    for (int r = 0; r < ROWS; r++)
        squares[r] = square(d[r]) - gains[r];
}
#else
// Floats relative to the strip's first atom, so that the pairs that matter most are the most accurate.
typedef struct __align__(16) {
    float x, y, z;
    int id;
}
Site;

FUNCTION Site makeSite(Point point, Point origin, Shape shape) {
    const Vector v = separate(origin, point, shape);
    return {v.x, v.y, v.z, point.id};
}

FUNCTION void findSquares(const Site (&rows)[ROWS], Site column, Shape shape, const Images* images,
                          float (&squares)[ROWS]) {
    UNROLL
    for (int r = 0; r < ROWS; r++)
        squares[r] = square(makeVector(column.x - rows[r].x, column.y - rows[r].y, column.z - rows[r].z));
}
#endif

// Adds a sum of logarithms to an atom. A product that underflowed marks the atom instead, to be done again in double.
FUNCTION void addLogarithms(mm_ulong* sums, int count, int atom, float sum) {
    if (atom >= count)
        return;
    if (sum > -FLT_MAX)
        atomicAdd(&sums[atom], (mm_ulong)__float2ll_rn(sum * LOG_SUM_SCALE));
    else
        sums[count + atom] = 1;
}

// Returns the sum of this lane's column. `columns` holds the tile twice in a row. Only a tile that crosses the diagonal
// or the last column needs to look at indices.
template <bool AT_EDGE>
FUNCTION float multiplyTile(const Site (&rows)[ROWS], float (&rowSums)[ROWS], const Site* columns, int firstRow,
                            int firstColumn, int count, Shape shape, const Images* images) {
    float columnSum = 0;
#pragma unroll 1
    for (int firstStep = 0; firstStep < LANES; firstStep += RUN) {
        float rowProducts[ROWS];
        UNROLL
        for (int step = 0; step < RUN; step++) {
            const Site column = columns[LANE + firstStep + step];
            const int columnIndex = firstColumn + (LANE + firstStep + step) % LANES;
            float squares[ROWS];
            findSquares(rows, column, shape, images, squares);
            float columnProduct;
            UNROLL
            for (int r = 0; r < ROWS; r++) {
                float r2 = squares[r];
                if (AT_EDGE && (columnIndex <= firstRow + r * LANES + LANE || columnIndex >= count))
                    r2 = 1;
#ifdef HAS_GROUPS
                if (rows[r].id == column.id)
                    r2 = 1;
#endif
                columnProduct = r == 0 ? r2 : columnProduct * r2;
                rowProducts[r] = step == 0 ? r2 : rowProducts[r] * r2;
            }
            columnSum = warpShuffle(columnSum + __log2f(columnProduct), LANE + 1);
        }
        UNROLL
        for (int r = 0; r < ROWS; r++)
            rowSums[r] += __log2f(rowProducts[r]);
    }
    return columnSum;
}

// The number of tiles in the strips before this one.
FUNCTION mm_long countTilesBefore(mm_long strip, int numColumnTiles) {
    return strip * numColumnTiles - strip * (strip - 1) / 2 * TILES_PER_STRIP;
}

KERNEL void BLOCKS_OF(SYMMETRIC_BLOCK, SYMMETRIC_RESIDENT)
    multiplySymmetric(const Point* RESTRICT points, const int* RESTRICT groups, const Metric* RESTRICT metric,
                      int count, mm_long firstTile, mm_long numTiles, mm_ulong* RESTRICT sums) {
    __shared__ Site tiles[SYMMETRIC_BLOCK / LANES][2 * LANES];
    __shared__ Images images;
    loadImages(&images, metric);
    const Shape shape = metric->shape;
    Site* columns = tiles[LOCAL_ID / LANES];
    const int numColumnTiles = (count + LANES - 1) / LANES;
    const auto load = [&](int index) { return withKey(points[min(index, count - 1)], groups); };

    const mm_long begin = firstTile + numTiles * WARP_ID / NUM_WARPS;
    int remaining = firstTile + numTiles * (WARP_ID + 1) / NUM_WARPS - begin;
    int strip = 0;
    for (int jump = 1 << (31 - __clz(count / STRIP_ROWS + 1)); jump > 0; jump /= 2)
        if ((strip + jump) * STRIP_ROWS < count && countTilesBefore(strip + jump, numColumnTiles) <= begin)
            strip += jump;
    int tile = strip * TILES_PER_STRIP + (int)(begin - countTilesBefore(strip, numColumnTiles));

    for (; remaining > 0; strip++, tile = strip * TILES_PER_STRIP) {
        const int firstRow = strip * STRIP_ROWS;
        const Point origin = points[firstRow];
        Site rows[ROWS];
        float rowSums[ROWS];
        UNROLL
        for (int r = 0; r < ROWS; r++) {
            rows[r] = makeSite(load(firstRow + r * LANES + LANE), origin, shape);
            rowSums[r] = 0;
        }
        const int end = min(numColumnTiles, tile + remaining);
        remaining -= end - tile;
        Point next = load(tile * LANES + LANE);
        for (; tile < end; tile++) {
            const int firstColumn = tile * LANES;
            SYNC_WARP;
            columns[LANE] = columns[LANE + LANES] = makeSite(next, origin, shape);
            SYNC_WARP;
            next = load(firstColumn + LANES + LANE);
            const float columnSum =
                firstColumn < firstRow + STRIP_ROWS || firstColumn + LANES > count
                    ? multiplyTile<true>(rows, rowSums, columns, firstRow, firstColumn, count, shape, &images)
                    : multiplyTile<false>(rows, rowSums, columns, firstRow, firstColumn, count, shape, &images);
            addLogarithms(sums, count, firstColumn + LANE, columnSum);
            if ((tile + 1) % TILES_PER_FLUSH == 0 || tile + 1 == end) {
                UNROLL
                for (int r = 0; r < ROWS; r++) {
                    addLogarithms(sums, count, firstRow + r * LANES + LANE, rowSums[r]);
                    rowSums[r] = 0;
                }
            }
        }
    }
}
