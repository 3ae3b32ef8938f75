// Finds which of a tile's candidates each of its rows lists, and counts them. See rowTiles.cc.
//
// A block passes the candidates through local memory some words at a time, and a thread owns one row and one of those
// words. Pairs that float arithmetic cannot decide are decided in double.

#include "rowTiles.cc"

#include "listRules.cc"

// A cutoff by types is tested as the largest one, after its shortfall is added to the square. This covers that
// rounding.
#define TYPE_MARGIN 2e-6f
// Waits for the threads that share a word.
#if LANES == TILE_ROWS
#define SYNC_WORD SYNC_WARP
#else
#define SYNC_WORD SYNC_THREADS
#endif

// The bits of `doubtful` that stand for pairs of the list.
OUT_OF_LINE unsigned int settleDoubts(RULE_PARAMETERS, GLOBAL const Position* x, GLOBAL const Geometry* geometry, int i,
                                      LOCAL_ARG const int* atoms, unsigned int doubtful) {
    unsigned int listed = 0;
    for (; doubtful != 0; doubtful &= doubtful - 1) {
        const int bit = lowestBit(doubtful);
        const Position delta = minus(x[atoms[bit]], x[i]);
        const Position v = applyShift(delta, roundingShift(delta, geometry), geometry);
        if (inner(v, v) < findThreshold(RULE_ARGUMENTS, i, atoms[bit]))
            listed |= 1u << bit;
    }
    return listed;
}

#if !defined(HAS_GROUPS) && !defined(HALF_LIST) && !defined(HAS_TYPES)
#define HAS_QUICK_TEST
#endif
#define FLOAT_ROUNDING 6e-8f
#define WIDEST_BAND 1e-3f

// Most tiles are small beside their box. Their rows and candidates can then be plain vectors from one origin, and the
// test is the sign of |c|^2 - 2 c.r + |r|^2 - cutoff^2, which takes less than half the operations of separate().
typedef struct __attribute__((aligned(16))) {
    float x, y, z, rest;
} Site;

typedef struct {
    Site row;   // -2 r, and |r|^2 - cutoff^2
    float band; // the test cannot be trusted closer to zero than this; infinite if it cannot be used
} QuickTest;

FUNCTION bool canWrap(Coordinate origin, Coordinate row, int axis, GLOBAL const Metric* metric) {
    const float fraction = fabs(wrappedDifference(origin, row)) * (1 / 4294967296.0f);
    return !(fraction + metric->cells.reach[axis] / metric->cells.counts[axis] < 0.499f);
}

// In a layout for cells, the cutoff is about 1.
FUNCTION QuickTest prepareQuickTest(Point origin, Point row, GLOBAL const Metric* metric) {
    const Vector r = separate(origin, row, metric->shape);
    const float span = 2 * sqrt(square(r)) + 1;
    const float band = 32 * FLOAT_ROUNDING * span * span + (metric->surelyOutside - metric->surelyInside);
    const bool mayWrap = canWrap(origin.x, row.x, 0, metric) || canWrap(origin.y, row.y, 1, metric) ||
                         canWrap(origin.z, row.z, 2, metric);
    const QuickTest test = {{-2 * r.x, -2 * r.y, -2 * r.z, square(r) - metric->surelyInside},
                            mayWrap || !(band < WIDEST_BAND) ? INFINITE : band};
    return test;
}

// Returns whether it could decide all the pairs of a word.
FUNCTION bool testQuickly(QuickTest test, LOCAL_ARG const Site* sites, unsigned int* inside) {
    float closest = INFINITE;
    *inside = 0;
    UNROLL
    for (int bit = WORD_BITS - 1; bit >= 0; bit--) {
        const Site c = sites[bit];
        const float excess = fma(c.x, test.row.x, fma(c.y, test.row.y, fma(c.z, test.row.z, c.rest))) + test.row.rest;
        *inside = *inside << 1 | (unsigned int)floatToBits(excess) >> 31;
        closest = fmin(closest, fabs(excess));
    }
    return closest > test.band;
}

// The bit of an atom among the ascending ones of a word, or none.
FUNCTION unsigned int findOwnBit(LOCAL_ARG const int* atoms, int atom) {
    int bit = 0;
    UNROLL
    for (int step = WORD_BITS / 2; step > 0; step /= 2)
        bit += atoms[bit + step - 1] < atom ? step : 0;
    return atoms[bit] == atom ? 1u << bit : 0;
}

// `shortfalls` has, for each pair of types, the part of the largest squared cutoff by which its own is less.
KERNEL void BLOCKS_OF(MARK_BLOCK, 9)
    markPairs(ROW_TILE_PARAMETERS, RULE_PARAMETERS, GLOBAL const float* RESTRICT shortfalls,
              GLOBAL const Layout* RESTRICT layouts, int takesManyImages, GLOBAL unsigned int* RESTRICT masks,
              GLOBAL ListReport* RESTRICT report) {
    LOCAL Point columns[MARK_BLOCK];
    LOCAL int columnAtoms[MARK_BLOCK];
    LOCAL int partialCounts[MARK_BLOCK];
#ifdef HAS_QUICK_TEST
    LOCAL Site sites[MARK_BLOCK];
#endif
#ifdef HALF_LIST
    LOCAL int columnTurns[MARK_BLOCK]; // a pair is left to the other row if the column's turn is before the row's
#endif
#ifdef HAS_TYPES
    LOCAL int columnTypes[MARK_BLOCK];
#endif
    if (GLOBAL_ID == 0)
        report->counters = *COUNTERS;
    const int r = LOCAL_ID % TILE_ROWS;
    const int firstColumn = LOCAL_ID - r;
    FOR_EACH_SLICE(item) {
        const RowTile tile = tiles[TILE_OF(item)];
        const int system = SYSTEM_OF(tile);
        const SystemSpan span = spans[system];
        GLOBAL const Metric* metric = metrics + system;
        if (!metric->hasSingleImage && !takesManyImages && LOCAL_ID == 0)
            report->hasManyImages = 1;
        const int numWords = metric->hasSingleImage ? countWords(tile.numCandidates) : 0;
        const int firstWord = findSliceStart(SLICE_OF(item), sliceBits, numWords);
        const int endWord = findSliceStart(SLICE_OF(item) + 1, sliceBits, numWords);
        const int row = BATCH_ROW(tile, min(r, tile.numRows - 1));
        Point next = points[row];
        const int i = next.id;
        const Point centre = withKey(next, groups);
        if (firstWord < endWord)
            next = CANDIDATE(tile, span, min(firstWord * WORD_BITS + (int)LOCAL_ID, tile.numCandidates - 1));
        const Shape shape = metric->shape;
        float inside = metric->surelyInside;
        float outside = metric->surelyOutside;
#ifdef HAS_QUICK_TEST
        const Point origin = points[BATCH_ROW(tile, tile.numRows / 2)];
        QuickTest quick = prepareQuickTest(origin, centre, metric);
        if (warpAny(!HAS_CELLS || quick.band == INFINITE))
            quick.band = INFINITE;
#endif
#ifdef HALF_LIST
        const int turn = inBothSets[i] ? i : -1;
#endif
#ifdef HAS_TYPES
        GLOBAL const float* ownShortfalls = shortfalls + (mm_long)types[i] * numTypes;
        const float largest = (float)(cutoff / layouts[system].unit * (cutoff / layouts[system].unit));
        inside *= 1 - TYPE_MARGIN;
        outside *= 1 + TYPE_MARGIN;
#endif

        int count = 0;
        for (int first = firstWord; first < endWord; first += MARK_BLOCK / TILE_ROWS) {
            const int word = first + LOCAL_ID / TILE_ROWS;
            const Point source = next;
            next = CANDIDATE(tile, span, min(word * WORD_BITS + r + MARK_BLOCK, tile.numCandidates - 1));
            SYNC_WORD;
            columns[LOCAL_ID] = withKey(source, groups);
            columnAtoms[LOCAL_ID] = source.id;
#ifdef HAS_QUICK_TEST
            const Vector c = separate(origin, source, shape);
            const Site site = {c.x, c.y, c.z, square(c)};
            sites[LOCAL_ID] = site;
#endif
#ifdef HALF_LIST
            columnTurns[LOCAL_ID] = inBothSets[source.id] ? source.id : LARGEST_INT;
#endif
#ifdef HAS_TYPES
            columnTypes[LOCAL_ID] = types[source.id];
#endif
            SYNC_WORD;
            if (word >= endWord)
                continue;
            unsigned int sure = 0, possible = 0;
#ifdef HAS_QUICK_TEST
            if (quick.band < INFINITE && testQuickly(quick, sites + firstColumn, &sure)) {
                possible = sure & ~findOwnBit(columnAtoms + firstColumn, i);
            } else
#endif
            {
                sure = 0;
                UNROLL
                for (int bit = 0; bit < WORD_BITS; bit++) {
                    const Point column = columns[firstColumn + bit];
                    float r2 = square(separate(centre, column, shape));
                    bool isPair = column.id != centre.id;
#ifdef HALF_LIST
                    isPair = isPair && columnTurns[firstColumn + bit] >= turn;
#endif
#ifdef HAS_TYPES
                    r2 += ownShortfalls[columnTypes[firstColumn + bit]] * largest;
#endif
                    if (r2 < inside)
                        sure |= 1u << bit;
                    if (isPair && !(r2 > outside))
                        possible |= 1u << bit;
                }
            }
            const int numColumns = min(WORD_BITS, tile.numCandidates - word * WORD_BITS);
            possible &= r < tile.numRows ? 0xffffffffu >> (WORD_BITS - numColumns) : 0;
            unsigned int listed = possible & sure;
            if (listed != possible)
                listed |=
                    settleDoubts(RULE_ARGUMENTS, positions + span.firstPosition, geometries + system * geometryStride,
                                 i, columnAtoms + firstColumn, possible & ~sure);
            masks[locateMask(tile, word, r)] = listed;
            count += countBits(listed);
        }

        SYNC_THREADS;
        partialCounts[LOCAL_ID] = count;
        SYNC_THREADS;
        if (LOCAL_ID < tile.numRows) {
            for (int word = 1; word < MARK_BLOCK / TILE_ROWS; word++)
                count += partialCounts[word * TILE_ROWS + r];
            ATOMIC_ADD((GLOBAL mm_ulong*)&counts[RESULT_ROW(row)], (mm_ulong)count);
        }
    }
}
