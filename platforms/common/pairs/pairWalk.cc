// The one walk over the pairs of the cell list. A subwarp owns a row. The walk separates it from each candidate, leaves
// out those that are excluded or surely out of range, and tells the visitor whether float is sure of the rest.

#include "cells.cc"

// No atom has this key, so a row with it meets its own atom too.
#define KEY_OF_NO_ATOM (-2)

typedef struct {
    Point point;
    int key;
    // Only a busy row finds pairs. If halfFrom is not 0, only one of two rows finds the other.
    bool isBusy;
    int halfFrom;
    // Those of the Metric. A visitor may change the three squared distances.
    Shape shape;
    Scalar tooClose, inside, outside;
} Row;

typedef struct {
    Point source;
    // Along Geometry.axes, in the Metric's unit.
    Vector d;
    Scalar square;
    // A pair is possible if it is not excluded and may be in range. If it is not sure, it needs settle().
    bool isPossible, isSure;
} Pair;

FUNCTION Row makeRow(Point point, int key, bool isBusy, GLOBAL const Metric* metric) {
    const Row row = {
        point, key, isBusy, 0, metric->shape, metric->tooClose, metric->surelyInside, metric->surelyOutside};
    return row;
}

FUNCTION Row makeRowOf(Point point, bool isBusy, GLOBAL const Metric* metric, GLOBAL const int* groups) {
    return makeRow(point, getKey(point.id, groups), isBusy, metric);
}

// With many images an atom without a group meets its own.
FUNCTION Row makeRowWithImages(Point point, bool isBusy, GLOBAL const Metric* metric, GLOBAL const int* groups) {
    Row row = makeRowOf(point, isBusy, metric, groups);
#ifndef HAS_GROUPS
    row.key = metric->hasSingleImage ? row.key : KEY_OF_NO_ATOM;
#endif
    return row;
}

// Within FOR_EACH_SUBWARP_ITEM.
#define ROW_AT(item) makeRowOf(POINT_OF(item), IS_BUSY(item), metric, groups)
// The halfFrom of a symmetric visitor.
#define HALF_FROM(item) (hasOneSet ? (item) + 1 : 0)

FUNCTION Pair findPair(Row row, Point source, GLOBAL const Metric* metric, GLOBAL const int* groups) {
    Pair pair;
    pair.source = source;
    pair.d = separate(row.point, source, row.shape);
    pair.square = square(pair.d);
#if defined(SKEWED) && defined(SQUARES_OF_NEAREST_IMAGES)
    Scalar gain = 0;
#pragma unroll 1
    for (int k = 0; k < metric->images.count; k++)
        gain = fmax(gain, findGain(pair.d, metric->images.vectors[k]));
    pair.square -= gain;
#endif
    pair.isPossible = !(pair.square > row.outside) && getKey(source.id, groups) != row.key;
    pair.isSure = pair.square >= row.tooClose && pair.square < row.inside;
    return pair;
}

// The whole warp runs the body together, with each subwarp's span in SPAN.
#define FOR_EACH_SPAN(row)                                                                                             \
    for (Walk walk = beginWalk(metric, (row).halfFrom);                                                                \
         nextSpan(&walk, (row).point, (row).isBusy, subwarpBits, metric, cellStarts);)
#define SPAN walk.span

// Runs the body for this lane's share of a row's possible pairs. The whole warp must get here, but the body must not
// use the warp's operations.
#define FOR_EACH_PAIR(pair, row)                                                                                       \
    FOR_EACH_SPAN (row)                                                                                                \
    _Pragma("unroll 1") for (int place = SPAN.begin + SUBWARP_LANE; place < SPAN.end;                                  \
                             place += SUBWARP_SIZE) for (Pair pair = findPair(row, sorted[place], metric, groups);     \
                                                         pair.isPossible; pair.isPossible = false)

FUNCTION Pair keepIf(bool isReal, Pair pair) {
    pair.isPossible = pair.isPossible && isReal;
    return pair;
}

// Within FOR_EACH_SPAN, for a visitor that uses the warp's operations. All lanes run the body together, whether their
// pairs are possible or not.
#define FOR_EACH_CANDIDATE(pair, row)                                                                                  \
    for (int place = SPAN.begin + SUBWARP_LANE; warpAny(place < SPAN.end); place += SUBWARP_SIZE)                      \
        for (Pair                                                                                                      \
                 pair = keepIf(place < SPAN.end, findPair(row, sorted[place < SPAN.end ? place : 0], metric, groups)), \
                 *once = &pair;                                                                                        \
             once; once = 0)

// A separation in nm along Geometry.axes, its square, and whether it is within the range.
typedef struct {
    Vector d;
    Scalar square;
    bool isInside;
} Separation;

// `threshold` is the squared range in nm^2.
FUNCTION Separation toSeparation(Position v, GLOBAL const Geometry* geometry, double threshold) {
    const Position along = project(v, geometry->axes);
    const Separation s = {
        {(Scalar)along.x, (Scalar)along.y, (Scalar)along.z}, (Scalar)inner(v, v), inner(v, v) < threshold};
    return s;
}

// To the nearest image.
OUT_OF_LINE Separation separateExactly(Position from, Position to, GLOBAL const Geometry* geometry, double threshold) {
    return toSeparation(nearestImage(minus(to, from), geometry), geometry, threshold);
}

FUNCTION Separation toNanometers(Pair pair, Scalar unit) {
    const Separation s = {{pair.d.x * unit, pair.d.y * unit, pair.d.z * unit}, pair.square * (unit * unit), true};
    return s;
}

#define SEPARATE_EXACTLY(pair, row)                                                                                    \
    separateExactly(positions[(row).point.id], positions[(pair).source.id], geometry, threshold)

// The same walk for costly visitors. Few of a warp's lanes find a pair at the same time, and finding them takes long if
// few warps fit a processor. So a row's possible pairs are listed once, in SHORT_LIST_SIZE ints: their number, and then
// their places. A row with too many for that walks the cells again.

typedef struct {
    Walk walk;
    bool isInList, isInCells;
} ListedWalk;

FUNCTION ListedWalk beginListedWalk(Row row, GLOBAL const int* list, GLOBAL const Metric* RESTRICT metric) {
    const int length = row.isBusy ? list[0] : 0;
    ListedWalk listed = {beginWalk(metric, 0), true, length >= SHORT_LIST_SIZE};
    listed.walk.span.begin = 1;
    listed.walk.span.end = listed.isInCells ? 1 : 1 + length;
    return listed;
}

#define FOR_EACH_LISTED_PAIR(pair, row, list)                                                                          \
    for (ListedWalk listed = beginListedWalk(row, list, metric);                                                       \
         listed.isInList || (warpAny(listed.isInCells) &&                                                              \
                             nextSpan(&listed.walk, (row).point, listed.isInCells, subwarpBits, metric, cellStarts));  \
         listed.isInList = false)                                                                                      \
    _Pragma("unroll 1") for (int k = listed.SPAN.begin + SUBWARP_LANE; k < listed.SPAN.end;                            \
                             k += SUBWARP_SIZE) for (Pair pair =                                                       \
                                                         findPair(row, sorted[listed.isInList ? (list)[k] : k],        \
                                                                  metric, groups);                                     \
                                                     pair.isPossible; pair.isPossible = false)
