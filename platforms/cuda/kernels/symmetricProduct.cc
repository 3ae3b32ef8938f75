// The distance product of one set with itself, using each distance for both of its atoms.
//
// A warp owns a strip of STRIP_ROWS rows, eight in each lane's registers, and walks along it in tiles of 32 columns
// from the diagonal on. In step s a lane meets column (lane + s) % 32, and the columns' sums rotate with it, so after
// 32 steps each lane holds the sum of its own column. Eight squared distances are multiplied for each logarithm, along
// rows and along columns, which makes about 8.5 instructions for a pair. The tiles of all strips of all systems are
// laid end to end and shared out evenly among the warps. Each tile's sums go into fixed point, so neither their order
// nor the other systems of the batch matter.
//
// The tiles on the diagonal pair a strip with itself. They are computed whole and count for their rows alone, which
// leaves only each atom's pair with itself to skip.
//
// CUDA variant:
// CUDA variant: HAS_GROUPS
// CUDA variant: WHOLE_NUMBERS
// CUDA variant: WHOLE_NUMBERS HAS_GROUPS
// CUDA variant: WHOLE_NUMBERS SKEWED
// CUDA variant: WHOLE_NUMBERS SKEWED HAS_GROUPS

#include "points.cc"

#define ROWS (STRIP_ROWS / LANES)
#define RUN 8
#define TILES_PER_STRIP (STRIP_ROWS / LANES)
// A row's sum goes to memory after this many tiles, before it can overflow an int.
#define TILES_PER_FLUSH 8
// Five blocks on a processor leave each thread 96 registers, which are too few for a skewed box.
#ifdef SKEWED
#define RESIDENT_BLOCKS 4
#else
#define RESIDENT_BLOCKS 5
#endif

#ifdef WHOLE_NUMBERS
// The differences of whole-number coordinates are exact, and wrap by themselves.
typedef Point Site;

FUNCTION Site makeSite(Point point, Point origin, Shape shape) {
    return point;
}

// This is findNearestSquare() for all rows at once, so that each image is read only once.
template <bool IS_CENTRED>
FUNCTION void findSquares(const Site (&rows)[ROWS], Site column, Shape shape, const Images* images,
                          float (&squares)[ROWS]) {
    if (IS_CENTRED) {
        const Centring centring = images->centring;
        UNROLL
        for (int r = 0; r < ROWS; r++)
            squares[r] = square(separateCentred(rows[r], column, shape, &centring));
        return;
    }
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

template <bool IS_CENTRED>
FUNCTION void findSquares(const Site (&rows)[ROWS], Site column, Shape shape, const Images* images,
                          float (&squares)[ROWS]) {
    UNROLL
    for (int r = 0; r < ROWS; r++)
        squares[r] = square(makeVector(column.x - rows[r].x, column.y - rows[r].y, column.z - rows[r].z));
}
#endif

// One system's sums of logarithms, and the marks of its atoms that must be done again in double.
struct Sums {
    mm_ulong *totals, *marks;
    int count;

    // A product that underflowed marks the atom, whose total then means nothing.
    __device__ void markIfLost(int atom, float sum) const {
        if (!(sum > -FLT_MAX) && atom < count)
            marks[atom] = 1;
    }

    __device__ void add(int atom, unsigned int sum) const {
        if (atom < count)
            atomicAdd(&totals[atom], (mm_ulong)(mm_long)(int)sum);
    }
};

// Returns the sum of this lane's column, which like the rows' sums is in steps of the fixed point. `columns` holds the
// tile twice in a row. In a tile on the diagonal, the lane's column is its row `ownRow`. Only the last tile of a strip
// may have fewer columns than lanes, so the code for that is kept short.
template <bool IS_PARTIAL, bool IS_CENTRED>
FUNCTION float multiplyTile(const Site (&rows)[ROWS], float (&rowSums)[ROWS], const Site* columns, int ownRow,
                            int numColumns, Shape shape, const Images* images) {
    float columnSum = 0;
#pragma unroll 1
    for (int firstStep = 0; firstStep < LANES; firstStep += RUN) {
        float rowProducts[ROWS];
        UNROLL
        for (int r = 0; r < ROWS; r++)
            rowProducts[r] = 1;
#pragma unroll(IS_PARTIAL ? 1 : RUN)
        for (int step = 0; step < RUN; step++) {
            const Site column = columns[LANE + firstStep + step];
            float squares[ROWS];
            findSquares<IS_CENTRED>(rows, column, shape, images, squares);
            if (step == 0 && firstStep == 0 && ownRow < ROWS) {
                UNROLL
                for (int r = 0; r < ROWS; r++)
                    squares[r] = r == ownRow ? 1 : squares[r];
            }
            float columnProduct;
            UNROLL
            for (int r = 0; r < ROWS; r++) {
                float r2 = IS_PARTIAL && (LANE + firstStep + step) % LANES >= numColumns ? 1 : squares[r];
#ifdef HAS_GROUPS
                if (rows[r].id == column.id)
                    r2 = 1;
#endif
                columnProduct = r == 0 ? r2 : columnProduct * r2;
                rowProducts[r] = !IS_PARTIAL && step == 0 ? r2 : rowProducts[r] * r2;
            }
            columnSum = warpShuffle(fma(__log2f(columnProduct), LOG_SUM_SCALE, columnSum), LANE + 1);
        }
        UNROLL
        for (int r = 0; r < ROWS; r++)
            rowSums[r] = fma(__log2f(rowProducts[r]), LOG_SUM_SCALE, rowSums[r]);
    }
    return columnSum;
}

// The number of tiles in the strips before this one.
FUNCTION mm_long countTilesBefore(mm_long strip, int numColumnTiles) {
    return strip * numColumnTiles - strip * (strip - 1) / 2 * TILES_PER_STRIP;
}

// Takes `remaining` tiles of one system, from tile `begin` on. `columns` and `images` are the warp's own.
template <bool IS_CENTRED>
FUNCTION void multiplySystem(const Point* RESTRICT points, const int* RESTRICT groups, Shape shape,
                             const Images* images, Site* columns, mm_long begin, int remaining, Sums sums) {
    const int count = sums.count;
    const int numColumnTiles = (count + LANES - 1) / LANES;
    const auto load = [&](int index) { return withKey(points[min(index, count - 1)], groups); };
    int strip = 0;
    for (int jump = 1 << (31 - __clz(count / STRIP_ROWS + 1)); jump > 0; jump /= 2)
        if ((strip + jump) * STRIP_ROWS < count && countTilesBefore(strip + jump, numColumnTiles) <= begin)
            strip += jump;
    int tile = strip * TILES_PER_STRIP + (int)(begin - countTilesBefore(strip, numColumnTiles));

    for (; remaining > 0; strip++, tile = strip * TILES_PER_STRIP) {
        const int firstRow = strip * STRIP_ROWS;
        const Point origin = points[firstRow];
        Site rows[ROWS];
        unsigned int rowTotals[ROWS] = {};
        UNROLL
        for (int r = 0; r < ROWS; r++)
            rows[r] = makeSite(load(firstRow + r * LANES + LANE), origin, shape);
        const int end = min(numColumnTiles, tile + remaining);
        remaining -= end - tile;
        Point next = load(tile * LANES + LANE);
        for (; tile < end; tile++) {
            const int firstColumn = tile * LANES;
            SYNC_WARP;
            columns[LANE] = columns[LANE + LANES] = makeSite(next, origin, shape);
            SYNC_WARP;
            next = load(firstColumn + LANES + LANE);
            float rowSums[ROWS] = {};
            const int ownRow = tile - strip * TILES_PER_STRIP;
            const int numColumns = count - firstColumn;
            float columnSum =
                numColumns < LANES
                    ? multiplyTile<true, IS_CENTRED>(rows, rowSums, columns, ownRow, numColumns, shape, images)
                    : multiplyTile<false, IS_CENTRED>(rows, rowSums, columns, ownRow, LANES, shape, images);
            columnSum = ownRow < ROWS ? 0 : columnSum;
            sums.add(firstColumn + LANE, __float2int_rn(columnSum));
            float allSums = columnSum;
            UNROLL
            for (int r = 0; r < ROWS; r++) {
                rowTotals[r] += __float2int_rn(rowSums[r]);
                allSums += rowSums[r];
            }
            if (warpAny(!(allSums > -FLT_MAX))) {
                sums.markIfLost(firstColumn + LANE, columnSum);
                UNROLL
                for (int r = 0; r < ROWS; r++)
                    sums.markIfLost(firstRow + r * LANES + LANE, rowSums[r]);
            }
            if ((tile + 1) % TILES_PER_FLUSH == 0 || tile + 1 == end) {
                UNROLL
                for (int r = 0; r < ROWS; r++) {
                    sums.add(firstRow + r * LANES + LANE, rowTotals[r]);
                    rowTotals[r] = 0;
                }
            }
        }
    }
}

// `firstTiles` has the first tile of each system, and then the end. `sums` has the batch's totals, then its marks.
KERNEL void BLOCKS_OF(SYMMETRIC_BLOCK, RESIDENT_BLOCKS)
    multiplySymmetric(const Point* RESTRICT points, const int* RESTRICT groups, const Metric* RESTRICT metrics,
                      const SystemSpan* RESTRICT spans, const mm_long* RESTRICT firstTiles, int numSystems,
                      mm_long firstTile, int numTiles, mm_ulong* RESTRICT sums) {
    __shared__ Site tiles[SYMMETRIC_BLOCK / LANES][2 * LANES];
    __shared__ Images allImages[SYMMETRIC_BLOCK / LANES];
    Site* columns = tiles[LOCAL_ID / LANES];
    Images* images = &allImages[LOCAL_ID / LANES];
    // The shuffle tells the compiler that the lanes never part, which saves it a check before each later one.
    const int warp = warpShuffle(WARP_ID, 0);
    // The tiles that are left over go to the first warps, because neighboring blocks run on different processors.
    const int share = numTiles / NUM_WARPS;
    const int numWithMore = numTiles % NUM_WARPS;
    mm_long begin = firstTile + warp * share + min(warp, numWithMore);
    const mm_long end = begin + share + (warp < numWithMore ? 1 : 0);
    int system = 0;
    for (int jump = 1 << (31 - __clz(numSystems)); jump > 0; jump /= 2)
        if (system + jump < numSystems && firstTiles[system + jump] <= begin)
            system += jump;

    for (; begin < end; begin = firstTiles[++system]) {
        const int firstRow = spans[system].firstRow;
        const Sums own = {sums + firstRow, sums + spans[numSystems].firstRow + firstRow, spans[system].numRows};
        const Shape shape = metrics[system].shape;
        const mm_long tile = begin - firstTiles[system];
        const int count = (int)(min(end, firstTiles[system + 1]) - begin);
#ifdef SKEWED
        SYNC_WARP;
        for (int word = LANE; word < sizeof(Images) / sizeof(int); word += LANES)
            ((int*)images)[word] = ((const int*)&metrics[system].images)[word];
        SYNC_WARP;
        if (metrics[system].images.centring.threshold > 0) {
            multiplySystem<true>(points + firstRow, groups, shape, images, columns, tile, count, own);
            continue;
        }
#endif
        multiplySystem<false>(points + firstRow, groups, shape, images, columns, tile, count, own);
    }
}
