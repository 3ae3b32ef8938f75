// Cuts each line of cells into tiles, and finds their candidates. A block owns a tile. See rowTiles.cc.

#include "cells.cc"

#include "rowTiles.cc"

// A tile is a long chain of short steps, so the more tiles a multiprocessor holds the better.
// CUDA variant:
// CUDA variant: SMALL_TILES
#ifdef SMALL_TILES
#define SORT_BLOCK SMALL_SORT_BLOCK
#define MOST_LOCAL_KEYS SMALL_SORT_KEYS
#define RESIDENT_BLOCKS 20
#else
#define SORT_BLOCK BLOCK
#define MOST_LOCAL_KEYS LARGE_SORT_KEYS
#define RESIDENT_BLOCKS 5
#endif
#include "sortKeys.cc"

#define MOST_STRIPS 25
// This many threads walk a span together.
#define SPAN_THREADS 32

KERNEL void cutTiles(GLOBAL const Point* RESTRICT sorted, int firstRowPlace, int hasOneSet,
                     GLOBAL const SystemSpan* RESTRICT spans, int numSystems, GLOBAL const int* RESTRICT systemOfPoint,
                     GLOBAL const Metric* RESTRICT metrics, GLOBAL const int* RESTRICT cellStarts, int numRows,
                     GLOBAL mm_long* RESTRICT counts, GLOBAL RowTile* RESTRICT tiles) {
    FOR_EACH_ITEM (row, numRows) {
        const int system = numSystems > 1 ? systemOfPoint[row] : 0;
        Point start = sorted[firstRowPlace + row];
        start.x = 0;
        GLOBAL const int* line = cellStarts + spans[system].firstCell + (hasOneSet ? 0 : spans[numSystems].firstCell) +
                                 findCell(start, metrics[system].cells);
        const int begin = line[0] - firstRowPlace;
        const int end = line[metrics[system].cells.counts[0]] - firstRowPlace;
        const int numTiles = (end - begin + TILE_ROWS - 1) / TILE_ROWS;
        const int length = (end - begin + numTiles - 1) / numTiles;
        if ((row - begin) % length == 0) {
            const RowTile tile = {row, min(length, end - row), 0, 0};
            tiles[ATOMIC_ADD(&COUNTERS->numTiles, 1)] = tile;
        }
    }
}

// The range of a tile's rows along each axis, as coordinates. A line of cells does not wrap.
typedef struct {
    unsigned int middle[3], halfWidth[3];
} Extent;

// The part of a line of cells that is within reach of a tile.
FUNCTION Strip findTileStrip(int index, Extent e, Cells c, GLOBAL const int* RESTRICT cellStarts) {
    const int y = findSlice(e.middle[1], c.counts[1], c.reach[1], index % c.ySides).cell;
    const int z = findSlice(e.middle[2], c.counts[2], c.reach[2], index / c.ySides).cell;
    const int n = c.counts[0];
    const unsigned int low = e.middle[0] - e.halfWidth[0];
    const unsigned int high = max(e.middle[0] + e.halfWidth[0], e.middle[0] + e.halfWidth[0] - 1);
    const float reach = fmin(c.reach[0], (float)n);
    int first = (int)multiplyHigh(low, n) + (int)floor(findPlaceInCell(low, n) - reach);
    int end = (int)multiplyHigh(high, n) + (int)floor(findPlaceInCell(high, n) + reach) + 1;
    if (end - first >= n) {
        first = 0;
        end = n;
    } else if (first < 0) {
        first += n;
        end += n;
    }
    GLOBAL const int* line = cellStarts + (z * c.counts[1] + y) * n;
    const Strip strip = {{line[first], line[min(end, n)]}, {line[0], line[max(end - n, 0)]}};
    return strip;
}

// The separations, in cells, that a source can have from a tile's rows along one axis if it is within reach of one.
FUNCTION Slice findSeparations(Coordinate source, unsigned int middle, unsigned int halfWidth, int numCells,
                               float reach) {
    const float toCells = numCells * (1 / 4294967296.0f);
    const int difference = (int)((unsigned int)source - middle);
    const unsigned int size = difference < 0 ? -(unsigned int)difference : (unsigned int)difference;
    const float near = size > halfWidth ? (size - halfWidth) * toCells : -((halfWidth - size) * toCells);
    const float far = ((float)size + (float)halfWidth) * toCells;
    Slice s = {0, -reach, reach};
    // Otherwise a row may be near another image of the source than the middle is.
    if (halfWidth * toCells + reach < 0.499f * numCells) {
        s.low = fmax(difference < 0 ? -far : near, -reach);
        s.high = fmin(difference < 0 ? -near : far, reach);
    }
    return s;
}

FUNCTION bool mayBeInReach(Point source, Extent e, Cells c) {
    const Slice u = findSeparations(source.x, e.middle[0], e.halfWidth[0], c.counts[0], c.reach[0]);
    const Slice v = findSeparations(source.y, e.middle[1], e.halfWidth[1], c.counts[1], c.reach[1]);
    const Slice w = findSeparations(source.z, e.middle[2], e.halfWidth[2], c.counts[2], c.reach[2]);
    float xLow = c.xx * u.low, xHigh = c.xx * u.high, yLow = c.yy * v.low, yHigh = c.yy * v.high;
#ifdef SKEWED
    yLow += fmin(c.zy * w.low, c.zy * w.high);
    yHigh += fmax(c.zy * w.low, c.zy * w.high);
    xLow += fmin(c.yx * v.low, c.yx * v.high) + fmin(c.zx * w.low, c.zx * w.high);
    xHigh += fmax(c.yx * v.low, c.yx * v.high) + fmax(c.zx * w.low, c.zx * w.high);
#endif
    const float dx = findGap(xLow, xHigh);
    const float dy = findGap(yLow, yHigh);
    const float dz = c.zz * findGap(w.low, w.high);
    // The reach is the unit of length.
    return u.low <= u.high && v.low <= v.high && w.low <= w.high && !(dx * dx + dy * dy + dz * dz > 1);
}

// What a block knows about its tile.
typedef struct {
    Extent extent;
    Span found[2 * MOST_STRIPS];
    int work; // the sources in those
    int numFound, numStored;
    int count; // numFound, or 0 if there is no room for them
    mm_long firstWord;
} Collection;

// Gives each source that may be within reach of the tile a number from `counter`. Its own number within its system goes
// to that place of globalKeys, or if that is null, of localKeys while there is room.
FUNCTION void collect(GLOBAL const Point* RESTRICT sorted, GLOBAL const int* RESTRICT order, int firstSource,
                      Cells cells, LOCAL_ARG const Collection* c, int numSpans, LOCAL_ARG int* counter,
                      LOCAL_ARG int* localKeys, GLOBAL int* globalKeys) {
    const Extent extent = c->extent;
    for (int s = LOCAL_ID / SPAN_THREADS; s < numSpans; s += SORT_BLOCK / SPAN_THREADS) {
        const int end = c->found[s].end;
#pragma unroll 2
        for (int place = c->found[s].begin + LOCAL_ID % SPAN_THREADS; place < end; place += SPAN_THREADS) {
            const int key = order[place] - firstSource;
            if (!mayBeInReach(sorted[place], extent, cells))
                continue;
            const int number = addAtomically(counter, 1);
            if (globalKeys != 0)
                globalKeys[number] = key;
            else if (number < MOST_LOCAL_KEYS)
                localKeys[number] = key;
        }
    }
}

// A tile gets no candidates if its spans hold more than mostWork sources, or if `capacity` words are used up.
KERNEL void BLOCKS_OF(SORT_BLOCK, RESIDENT_BLOCKS)
    collectCandidates(GLOBAL const Point* RESTRICT sorted, GLOBAL const int* RESTRICT order, int firstRowPlace,
                      GLOBAL const SystemSpan* RESTRICT spans, int numSystems, GLOBAL const int* RESTRICT systemOfPoint,
                      GLOBAL const Metric* RESTRICT metrics, GLOBAL const int* RESTRICT cellStarts, int numRows,
                      GLOBAL mm_long* counts, GLOBAL RowTile* RESTRICT tiles, int mostWork, mm_long capacity,
                      GLOBAL int* candidates, GLOBAL ListReport* RESTRICT report) {
    LOCAL SortSpace sortSpace;
    LOCAL unsigned int coordinates[3][TILE_ROWS + 1];
    LOCAL Collection collection;
    LOCAL_ARG SortSpace* space = localAddress(sortSpace);
    LOCAL_ARG Collection* c = localAddress(collection);
    for (int item = GROUP_ID, numTiles = COUNTERS->numTiles; item < numTiles; item += NUM_GROUPS) {
        const RowTile tile = tiles[item];
        const int system = SYSTEM_OF(tile);
        const SystemSpan span = spans[system];
        const Cells cells = metrics[system].cells;
        if (LOCAL_ID < TILE_ROWS) {
            const Point row = sorted[firstRowPlace + tile.firstRow + min((int)LOCAL_ID, tile.numRows - 1)];
            coordinates[0][LOCAL_ID] = row.x;
            coordinates[1][LOCAL_ID] = row.y;
            coordinates[2][LOCAL_ID] = row.z;
        }
        SYNC_THREADS;
        if (LOCAL_ID < 3) {
            unsigned int low = coordinates[LOCAL_ID][0], high = low;
            UNROLL
            for (int r = 1; r < TILE_ROWS; r++) {
                low = min(low, coordinates[LOCAL_ID][r]);
                high = max(high, coordinates[LOCAL_ID][r]);
            }
            c->extent.halfWidth[LOCAL_ID] = (high - low) - (high - low) / 2;
            c->extent.middle[LOCAL_ID] = high - (high - low) / 2;
        }
        if (LOCAL_ID == SORT_BLOCK - 1)
            c->numFound = c->numStored = c->work = 0;
        SYNC_THREADS;
        if (LOCAL_ID < cells.numStrips) {
            const Strip strip = findTileStrip(LOCAL_ID, c->extent, cells, cellStarts + span.firstCell);
            c->found[LOCAL_ID] = strip.first;
            c->found[cells.numStrips + LOCAL_ID] = strip.wrapped;
            addAtomically(&c->work, strip.first.end - strip.first.begin + strip.wrapped.end - strip.wrapped.begin);
        }
        SYNC_THREADS;
        collect(sorted, order, span.firstSource, cells, c, c->work > mostWork ? 0 : 2 * cells.numStrips, &c->numFound,
                space->keys, 0);
        SYNC_THREADS;
        if (LOCAL_ID == 0) {
            c->firstWord = ATOMIC_ADD((GLOBAL mm_ulong*)&COUNTERS->numWords, (mm_ulong)countWords(c->numFound));
            c->count = c->firstWord + countWords(c->numFound) <= capacity ? c->numFound : 0;
            tiles[item].firstWord = (int)c->firstWord;
            tiles[item].numCandidates = c->count;
            if (c->numFound > SMALL_SORT_KEYS)
                ATOMIC_ADD(&COUNTERS->numLargeTiles, 1);
            if (c->work > mostWork)
                report->gaveUp = 1;
        }
        SYNC_THREADS;
        sortLocalKeys(space, c->count <= MOST_LOCAL_KEYS ? c->count : 0, span.numSources,
                      candidates + c->firstWord * WORD_BITS);
        SYNC_THREADS;
        collect(sorted, order, span.firstSource, cells, c, c->count <= MOST_LOCAL_KEYS ? 0 : 2 * cells.numStrips,
                &c->numStored, space->keys, candidates + c->firstWord * WORD_BITS);
        SYNC_THREADS;
        sortGlobalKeys(candidates + c->firstWord * WORD_BITS, c->count <= MOST_LOCAL_KEYS ? 0 : c->count);
        SYNC_THREADS;
    }
}
