// The one traversal of the cell list. A subwarp visits the sources that may be within reach of a point.
//
// A subwarp is 2^subwarpBits adjacent lanes of a warp. Small subwarps waste few lanes on short rows, and large ones
// keep the device busy when there are few rows.
//
// Cells along the first axis adjoin in memory, so the sources lie in strips: one for each of the 3 x 3 or 5 x 5
// lines of cells around the point, cut to the chord of the sphere. A strip is one span of memory, or two if it wraps
// around. The lanes of a subwarp find different strips, and then walk each span together.

#include "points.cc"

// In double precision, which a desktop card is slow at, a launch takes only a slice of the items. It starts at a
// multiple of TILE_BLOCK.
#ifdef WIDE
#define SLICE_PARAMETERS , int firstItem, int endItem
#define SLICE_ARGUMENTS , firstItem, endItem
#define FIRST_ITEM firstItem
#define END_ITEM(count) endItem
#else
#define SLICE_PARAMETERS
#define SLICE_ARGUMENTS
#define FIRST_ITEM 0
#define END_ITEM(count) (count)
#endif

// `metric`, `positions`, `geometry` and `cellStarts` are those of the batch's first system. See ENTER_SYSTEM.
#define CELL_PARAMETERS                                                                                                \
    GLOBAL const Point *RESTRICT points, GLOBAL const Point *RESTRICT sorted, GLOBAL const int *RESTRICT order,        \
        GLOBAL const int *RESTRICT cellStarts, GLOBAL const Metric *RESTRICT metric,                                   \
        GLOBAL const Position *RESTRICT positions, GLOBAL const Geometry *RESTRICT geometry, int geometryStride,       \
        GLOBAL const SystemSpan *RESTRICT spans, GLOBAL const int *RESTRICT systemOfPoint,                             \
        GLOBAL const int *RESTRICT groups, int numRows, int hasOneSet, int subwarpBits SLICE_PARAMETERS

#define CELL_ARGUMENTS                                                                                                 \
    points, sorted, order, cellStarts, metric, positions, geometry, geometryStride, spans, systemOfPoint, groups,      \
        numRows, hasOneSet, subwarpBits SLICE_ARGUMENTS

// A kernel that takes more than a single frame starts the work on each row with this. For the rest of the scope it
// defines `system`, and makes those four parameters that system's. The subwarps of a warp may be in different systems.
#ifdef BATCHED
#define ENTER_SYSTEM_NUMBER(number)                                                                                    \
    const int system = (number);                                                                                       \
    GLOBAL const Metric* systemsMetric = metric + system;                                                              \
    GLOBAL const Position* systemsPositions = positions + spans[system].firstPosition;                                 \
    GLOBAL const Geometry* systemsGeometry = geometry + system * geometryStride;                                       \
    GLOBAL const int* systemsCellStarts = cellStarts + spans[system].firstCell;                                        \
    GLOBAL const Metric* RESTRICT metric = systemsMetric;                                                              \
    GLOBAL const Position* RESTRICT positions = systemsPositions;                                                      \
    GLOBAL const Geometry* RESTRICT geometry = systemsGeometry;                                                        \
    GLOBAL const int* RESTRICT cellStarts = systemsCellStarts
#else
#define ENTER_SYSTEM_NUMBER(number) const int system = 0
#endif
#define ENTER_SYSTEM(item) ENTER_SYSTEM_NUMBER(spans[1].firstRow > (item) ? 0 : systemOfPoint[item])

#define SUBWARP_SIZE (1 << subwarpBits)
#define SUBWARP_LANE (LANE & (SUBWARP_SIZE - 1))
#define REDUCE_OVER_SUBWARP(variable, combine) REDUCE_OVER_LANES(variable, combine, SUBWARP_SIZE)

// A whole warp runs the body together, so its last subwarps may be idle. They repeat the last item, and find no
// sources.
#define FOR_EACH_SUBWARP_ITEM(item, count)                                                                             \
    for (int turn = FIRST_ITEM + GROUP_ID * (TILE_BLOCK >> subwarpBits) + (LOCAL_ID >> subwarpBits), round = 0, item;  \
         item = min(turn, (count)-1), round < MOST_ROUNDS && warpAny(turn < END_ITEM(count));                          \
         turn += GLOBAL_SIZE >> subwarpBits, round++)
#define IS_BUSY(item) ((item) == turn)

// When the particles are the sources, subwarps take them in the order of the cells, which keeps those in the cache.
#define ROW_OF(item) (hasOneSet ? order[item] : (item))
#define POINT_OF(item) (hasOneSet ? sorted[item] : points[item])

typedef struct {
    int begin, end;
} Span;

typedef struct {
    Span first, wrapped;
} Strip;

// A neighboring cell along one axis, and how far its near and far faces are from the point, in cells.
typedef struct {
    int cell;
    float low, high;
} Slice;

FUNCTION float findPlaceInCell(Coordinate coordinate, int numCells) {
    return (float)(leadingBits(coordinate) * (unsigned int)numCells) * (1 / 4294967296.0f);
}

// Side 0 is the point's own cell, and the others follow in order of distance, so that a warp's subwarps have similar
// work.
FUNCTION Slice findSlice(Coordinate coordinate, int numCells, float reach, int side) {
    Slice slice = {0, -reach, reach};
    if (numCells > 1) {
        const float place = findPlaceInCell(coordinate, numCells);
        const int step = ((side & 1) == (place < 0.5f ? 1 : 0) ? -1 : 1) * ((side + 1) >> 1);
        const int cell = (int)multiplyHigh(leadingBits(coordinate), numCells) + step;
        slice.cell = cell < 0 ? cell + numCells : cell >= numCells ? cell - numCells : cell;
        slice.low = fmax(step - place, -reach);
        slice.high = fmin(step - place + 1, reach);
    }
    return slice;
}

// The distance from zero to an interval.
FUNCTION float findGap(float low, float high) {
    return fmax(fmax(low, -high), 0.0f);
}

FUNCTION Strip findStrip(int index, Point point, Cells c, GLOBAL const int* RESTRICT cellStarts) {
    Strip strip = {{0, 0}, {0, 0}};
    const int zSide = c.ySides == 5 ? (unsigned int)index / 5 : c.ySides == 3 ? (unsigned int)index / 3 : index;
    const Slice v = findSlice(point.y, c.counts[1], c.reach[1], index - zSide * c.ySides);
    const Slice w = findSlice(point.z, c.counts[2], c.reach[2], zSide);
    float yLow = c.yy * v.low, yHigh = c.yy * v.high, xLow = 0, xHigh = 0;
#ifdef SKEWED
    yLow += fmin(c.zy * w.low, c.zy * w.high);
    yHigh += fmax(c.zy * w.low, c.zy * w.high);
    xLow = fmin(c.yx * v.low, c.yx * v.high) + fmin(c.zx * w.low, c.zx * w.high);
    xHigh = fmax(c.yx * v.low, c.yx * v.high) + fmax(c.zx * w.low, c.zx * w.high);
#endif
    const float dy = findGap(yLow, yHigh);
    const float dz = c.zz * findGap(w.low, w.high);
    const float chordSquare = 1 - dy * dy - dz * dz; // the reach is the unit of length
    if (v.low > v.high || w.low > w.high || chordSquare < 0)
        return strip;

    const int n = c.counts[0];
    const float chord = sqrt(chordSquare);
    const float place = findPlaceInCell(point.x, n);
    const float low = floor(place + fmax((-chord - xHigh) / c.xx, -c.reach[0]));
    const float high = floor(place + fmin((chord - xLow) / c.xx, c.reach[0]));
    if (high < low)
        return strip;
    int first = 0;
    int end = n;
    if (high - low + 1 < n) {
        first = (int)multiplyHigh(leadingBits(point.x), n) + (int)low;
#pragma unroll 1
        while ((unsigned int)first >= (unsigned int)n)
            first += first < 0 ? n : -n;
        end = first + (int)(high - low) + 1;
    }
    GLOBAL const int* line = cellStarts + (w.cell * c.counts[1] + v.cell) * n;
    strip.first.begin = line[first];
    strip.first.end = line[min(end, n)];
    if (end > n) {
        strip.wrapped.begin = line[0];
        strip.wrapped.end = line[end - n];
    }
    return strip;
}

// The side of findSlice() that lies this many cells ahead of the point's own.
FUNCTION int findSideAhead(Coordinate coordinate, int numCells, int steps) {
    return 2 * steps - (steps > 0 && findPlaceInCell(coordinate, numCells) >= 0.5f ? 1 : 0);
}

// Counts through half of the strips: the point's own, those ahead of it in its layer, and all in the layers ahead.
FUNCTION int findIndexAhead(int count, Point point, Cells c) {
    const int inLayers = count - (c.ySides + 1) / 2;
    if (inLayers < 0)
        return findSideAhead(point.y, c.counts[1], count);
    const int layer = inLayers < c.ySides ? 1 : 2;
    return findSideAhead(point.z, c.counts[2], layer) * c.ySides + inLayers - (layer - 1) * c.ySides;
}

// The state of a walk over the strips of one point.
typedef struct {
    Strip own;            // the strip that this lane found last
    Span span;            // the subwarp's current span
    int strip, numStrips; // the current strip
    unsigned int wraps;   // a bit for each lane of the warp whose strip has a wrapped span yet to be walked
    int halfFrom;         // for half of the pairs, the place after the point's own; otherwise 0
} Walk;

FUNCTION int countStrips(GLOBAL const Metric* RESTRICT metric, int halfFrom) {
    return halfFrom > 0 ? (metric->cells.numStrips + 1) / 2 : metric->cells.numStrips;
}

FUNCTION Walk beginWalk(GLOBAL const Metric* RESTRICT metric, int halfFrom) {
    Walk walk = {{{0, 0}, {0, 0}}, {0, 0}, -1, countStrips(metric, halfFrom), 0, halfFrom};
#ifdef BATCHED
    REDUCE_OVER_WARP(walk.numStrips, max);
#endif
    return walk;
}

FUNCTION bool nextSpan(Walk* walk, Point point, bool isBusy, int subwarpBits, GLOBAL const Metric* RESTRICT metric,
                       GLOBAL const int* RESTRICT cellStarts) {
    const bool isWrapped = walk->wraps != 0;
    if (!isWrapped && ++walk->strip == walk->numStrips)
        return false;
    const int finder = walk->strip & (SUBWARP_SIZE - 1);
    if (!isWrapped && finder == 0) {
        const Strip none = {{0, 0}, {0, 0}};
        walk->own = none;
        const int count = walk->strip + SUBWARP_LANE;
        if (isBusy && count < countStrips(metric, walk->halfFrom)) {
            const int index = walk->halfFrom > 0 ? findIndexAhead(count, point, metric->cells) : count;
            walk->own = findStrip(index, point, metric->cells, cellStarts);
        }
        if (walk->halfFrom > 0 && count == 0) {
            walk->own.first.begin = max(walk->own.first.begin, walk->halfFrom);
            walk->own.wrapped.begin = max(walk->own.wrapped.begin, walk->halfFrom);
        }
    }
    const int lane = LANE - SUBWARP_LANE + finder;
    walk->span.begin = warpShuffle(isWrapped ? walk->own.wrapped.begin : walk->own.first.begin, lane);
    walk->span.end = warpShuffle(isWrapped ? walk->own.wrapped.end : walk->own.first.end, lane);
    walk->wraps = warpBallot(!isWrapped && LANE == lane && walk->own.wrapped.begin < walk->own.wrapped.end);
    return true;
}
