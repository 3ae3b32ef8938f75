// The one traversal of the cell list. A team visits the sources that may be within reach of a point.
//
// Cells along the first axis adjoin in memory, so the sources form spans: one for each of the 3 x 3 rows of cells
// around the point, cut to the chord of the sphere, and a second where a row wraps around. Each lane finds one span,
// and then the team walks them together.

#include "points.cc"

#define NUM_SPANS 18

#define CELL_PARAMETERS                                                                                                \
    GLOBAL const Point *RESTRICT points, GLOBAL const Point *RESTRICT sorted, GLOBAL const int *RESTRICT order,        \
        GLOBAL const int *RESTRICT cellStarts, GLOBAL const Metric *RESTRICT metric,                                   \
        GLOBAL const Position *RESTRICT positions, GLOBAL const Geometry *RESTRICT geometry,                           \
        GLOBAL const int *RESTRICT groups, int numRows, int hasOneSet

// When the particles are the sources, teams take them in the order of the cells, which keeps those in the cache.
#define ROW_OF(item) (hasOneSet ? order[item] : (item))
#define POINT_OF(item) (hasOneSet ? sorted[item] : points[item])

typedef struct {
    int begin, end;
} Span;

// A neighboring cell along one axis, and how far its near and far faces are from the point, in cells.
typedef struct {
    int cell;
    float low, high;
} Slice;

FUNCTION float findPlaceInCell(Coordinate coordinate, int numCells) {
    return (float)(leadingBits(coordinate) * (unsigned int)numCells) * (1 / 4294967296.0f);
}

FUNCTION Slice findSlice(Coordinate coordinate, int numCells, float reach, int step) {
    Slice slice = {0, -reach, step == 0 ? reach : -2 * reach};
    if (numCells > 1) {
        const int cell = (int)multiplyHigh(leadingBits(coordinate), numCells) + step;
        const float low = step - findPlaceInCell(coordinate, numCells);
        slice.cell = cell < 0 ? numCells - 1 : cell == numCells ? 0 : cell;
        slice.low = fmax(low, -reach);
        slice.high = fmin(low + 1, reach);
    }
    return slice;
}

// The distance from zero to an interval.
FUNCTION float findGap(float low, float high) {
    return fmax(fmax(low, -high), 0.0f);
}

FUNCTION Span findSpan(int index, Point point, Cells c, GLOBAL const int* RESTRICT cellStarts) {
    Span span = {0, 0};
    const Slice v = findSlice(point.y, c.counts[1], c.reach[1], index % 3 - 1);
    const Slice w = findSlice(point.z, c.counts[2], c.reach[2], index / 3 % 3 - 1);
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
    if (index >= NUM_SPANS || v.low > v.high || w.low > w.high || chordSquare < 0)
        return span;

    const int n = c.counts[0];
    const float chord = sqrt(chordSquare);
    const float place = findPlaceInCell(point.x, n);
    const float low = floor(place + fmax((-chord - xHigh) / c.xx, -c.reach[0]));
    const float high = floor(place + fmin((chord - xLow) / c.xx, c.reach[0]));
    int first = 0;
    int end = n;
    if (high - low + 1 < n) {
        first = (int)multiplyHigh(leadingBits(point.x), n) + (int)low;
        while (first < 0)
            first += n;
        while (first >= n)
            first -= n;
        end = first + (int)(high - low) + 1;
    }
    const bool isWrappedPart = index >= NUM_SPANS / 2;
    end = isWrappedPart ? end - n : min(end, n);
    first = isWrappedPart ? 0 : first;
    if (first < end) {
        GLOBAL const int* row = cellStarts + (w.cell * c.counts[1] + v.cell) * n;
        span.begin = row[first];
        span.end = row[end];
    }
    return span;
}

// The state of a walk over the spans of one point. It is the same in all lanes, but for `own`.
typedef struct {
    Span own, current;
    unsigned int pending;
    int numFound;
} Walk;

FUNCTION Walk beginWalk() {
    const Walk walk = {{0, 0}, {0, 0}, 0, 0};
    return walk;
}

FUNCTION bool nextSpan(Walk* walk, Point point, GLOBAL const Metric* RESTRICT metric,
                       GLOBAL const int* RESTRICT cellStarts) {
    while (walk->pending == 0) {
        if (walk->numFound >= NUM_SPANS)
            return false;
        walk->own = findSpan(walk->numFound + LANE, point, metric->cells, cellStarts);
        walk->pending = teamBallot(walk->own.begin < walk->own.end);
        walk->numFound += LANES;
    }
    const int lane = lowestBit(walk->pending);
    walk->pending &= walk->pending - 1;
    walk->current.begin = teamShare(walk->own.begin, lane);
    walk->current.end = teamShare(walk->own.end, lane);
    return true;
}

// The whole team runs the body together. In the last round of a span, some lanes have no candidate.
#define FOR_EACH_CANDIDATE(place, point)                                                                               \
    for (Walk walk = beginWalk(); nextSpan(&walk, point, metric, cellStarts);)                                         \
        for (int place = walk.current.begin + LANE; place - LANE < walk.current.end; place += LANES)
#define IS_CANDIDATE(place) ((place) < walk.current.end)
