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

// Within FOR_EACH_SPAN, for a visitor whose subwarp is a warp and that uses its operations. All lanes run the body
// together, whether their pairs are possible or not.
#define FOR_EACH_CANDIDATE(pair, row)                                                                                  \
    for (int place = SPAN.begin + LANE; place - LANE < SPAN.end; place += LANES)                                       \
        for (Pair pair = keepIf(place < SPAN.end, findPair(row, sorted[min(place, SPAN.end - 1)], metric, groups)),    \
                  *once = &pair;                                                                                       \
             once; once = 0)

// A separation in nm along Geometry.axes, its square, and whether it is within the range.
typedef struct {
    Vector d;
    Scalar square;
    bool isInside;
} Separation;

// To the nearest image. `threshold` is the squared range in nm^2.
OUT_OF_LINE Separation separateExactly(Position from, Position to, GLOBAL const Geometry* geometry, double threshold) {
    const Position v = nearestImage(minus(to, from), geometry);
    const Position along = project(v, geometry->axes);
    const Separation s = {
        {(Scalar)along.x, (Scalar)along.y, (Scalar)along.z}, (Scalar)inner(v, v), inner(v, v) < threshold};
    return s;
}

FUNCTION Separation toNanometers(Pair pair, Scalar unit) {
    const Separation s = {{pair.d.x * unit, pair.d.y * unit, pair.d.z * unit}, pair.square * (unit * unit), true};
    return s;
}

#define SEPARATE_EXACTLY(pair, row)                                                                                    \
    separateExactly(positions[(row).point.id], positions[(pair).source.id], geometry, threshold)

// The same walk for a costly visitor. Few of a warp's lanes find a pair at the same time, so each first queues the
// places of its pairs, and then all visit theirs together. The lanes take turns across spans, which are often shorter
// than a subwarp.

#define QUEUE_LENGTH 16

typedef struct {
    Walk walk;
    // This lane's next place, which may lie beyond the span.
    int place;
    int length;
    bool isDone;
} Queue;

FUNCTION Queue beginQueue(Row row, int subwarpBits, GLOBAL const Metric* RESTRICT metric) {
    const Queue queue = {beginWalk(metric, row.halfFrom), SUBWARP_LANE, 0, false};
    return queue;
}

// Walks on until some lane's queue is full. Returns false once the last pairs have been visited.
FUNCTION bool fillQueue(Queue* queue, int* places, Row row, int subwarpBits, GLOBAL const Point* RESTRICT sorted,
                        GLOBAL const int* RESTRICT cellStarts, GLOBAL const Metric* RESTRICT metric,
                        GLOBAL const int* RESTRICT groups) {
    if (queue->isDone)
        return false;
    queue->length = 0;
    while (true) {
#pragma unroll 1
        for (; queue->place < queue->walk.span.end && queue->length < QUEUE_LENGTH; queue->place += SUBWARP_SIZE)
            if (findPair(row, sorted[queue->place], metric, groups).isPossible)
                places[queue->length++] = queue->place;
        if (warpAny(queue->length == QUEUE_LENGTH))
            return true;
        const int beyond = queue->place - queue->walk.span.end;
        queue->isDone = !nextSpan(&queue->walk, row.point, row.isBusy, subwarpBits, metric, cellStarts);
        if (queue->isDone)
            return true;
        queue->place = queue->walk.span.begin + beyond;
    }
}

// `places` is an array of QUEUE_LENGTH ints. The walk must not be a half one, whose spans may end before they begin.
#define FOR_EACH_QUEUED_PAIR(pair, row, places)                                                                        \
    for (Queue queue = beginQueue(row, subwarpBits, metric);                                                           \
         fillQueue(&queue, places, row, subwarpBits, sorted, cellStarts, metric, groups);)                             \
    _Pragma("unroll 1") for (int entry = 0; entry < queue.length;                                                      \
                             entry++) for (Pair pair = findPair(row, sorted[places[entry]], metric, groups),           \
                                           *once = &pair;                                                              \
                                           once; once = 0)
