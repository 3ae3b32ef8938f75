// Neighbor lists. A subwarp owns a row: it counts it, and after the counts are summed it fills it, in any order. Its
// warp then sorts it. The few rows with pairs that float arithmetic cannot decide are walked again, and those pairs are
// decided as PairJudge does.

#include "cells.cc"

#include "sortRows.cc"

// Unless told to count everything, a row gives up at a span with more work than this, so that a hopeless list is
// refused after a sample of its rows.
#define LONGEST_GUARDED_SPAN 4096

#define LIST_PARAMETERS                                                                                                \
    GLOBAL const char *RESTRICT inBothSets, GLOBAL const Position *RESTRICT imageOffsets, int numImages,               \
        double threshold

#define LIST_ARGUMENTS inBothSets, imageOffsets, numImages, threshold

// A row while its subwarp fills it.
typedef struct {
    GLOBAL int* space;   // where it is collected
    GLOBAL int* entries; // its place in the list
    int length, filled;
} OpenRow;

// The offsets come in opposite pairs, so the middle one is zero and those after it are positive.
FUNCTION bool isImageListed(int image, int numImages, bool isSelf) {
#ifdef HALF_LIST
    return !isSelf || image > numImages / 2;
#else
    return !isSelf || image != numImages / 2;
#endif
}

FUNCTION bool isLeftOut(int i, int j, GLOBAL const int* groups, GLOBAL const char* inBothSets) {
#ifdef HAS_GROUPS
    if (groups[i] == groups[j])
        return true;
#endif
#ifdef HALF_LIST
    if (j < i && inBothSets[i] && inBothSets[j])
        return true;
#endif
    return false;
}

// Returns the number of entries that this lane's doubtful candidates make. With `fills` it also adds them to `row`.
OUT_OF_LINE mm_long settleDoubts(CELL_PARAMETERS, LIST_PARAMETERS, Point point, bool isBusy, bool fills,
                                 LOCAL_ARG OpenRow* row) {
    mm_long count = 0;
    FOR_EACH_SPAN (point, isBusy) {
        FOR_EACH_PLACE (place) {
            const Point source = sorted[place];
            const float r2 = square(separate(point, source, metric->shape));
            if (r2 < metric->surelyInside || r2 > metric->surelyOutside ||
                isLeftOut(point.id, source.id, groups, inBothSets))
                continue;
            const Position delta = minus(positions[source.id], positions[point.id]);
            const Position base = roundingShift(delta, geometry);
#pragma unroll 1
            for (int image = 0; image < numImages; image++) {
                const Position v = applyShift(delta, plus(base, imageOffsets[image]), geometry);
                if (inner(v, v) < threshold && isImageListed(image, numImages, point.id == source.id)) {
                    count++;
                    if (fills)
                        row->space[takeNumber(&row->filled)] = source.id;
                }
            }
        }
    }
    return count;
}

// Returns whether a candidate surely makes one entry. If that cannot be told, it sets `hasDoubts`.
FUNCTION bool isSureEntry(Point point, Point source, DistanceTest test, GLOBAL const int* groups,
                          GLOBAL const char* inBothSets, int* hasDoubts) {
    const float r2 = square(separate(point, source, test.shape));
    if (!(r2 < test.inside) && !(r2 > test.outside))
        *hasDoubts = 1;
    return r2 < test.inside && source.id != point.id && !isLeftOut(point.id, source.id, groups, inBothSets);
}

// Counts every row, or if numSamples is not 0 only that many, evenly spread.
KERNEL void BLOCKS_OF(TILE_BLOCK, 8)
    countRows(CELL_PARAMETERS, LIST_PARAMETERS, int isGuarded, int numSamples, GLOBAL mm_long* RESTRICT counts) {
    const DistanceTest test = loadDistanceTest(metric);
    const int longestSpan = isGuarded ? LONGEST_GUARDED_SPAN / numImages : LARGEST_INT;
    FOR_EACH_SUBWARP_ITEM (item, numSamples > 0 ? numSamples : numRows) {
        const int row = numSamples > 0 ? (int)((2 * item + 1) * (mm_long)numRows / (2 * numSamples)) : ROW_OF(item);
        const Point point = numSamples > 0 ? points[row] : POINT_OF(item);
        int numSure = 0;
        int hasDoubts = 0;
        bool gaveUp = false;
        FOR_EACH_SPAN (point, IS_BUSY(item)) {
            gaveUp = gaveUp || SPAN.end - SPAN.begin > longestSpan;
            if (gaveUp)
                continue;
            FOR_EACH_PLACE (place) {
                if (isSureEntry(point, sorted[place], test, groups, inBothSets, &hasDoubts))
                    numSure++;
            }
        }
        mm_long count = numSure;
        if (warpAny(hasDoubts))
            count += settleDoubts(CELL_ARGUMENTS, LIST_ARGUMENTS, point, IS_BUSY(item) && !gaveUp, false, 0);
        REDUCE_OVER_SUBWARP(count, ADD);
        if (IS_BUSY(item) && SUBWARP_LANE == 0)
            counts[numSamples > 0 ? item : row] = gaveUp ? UNCOUNTED_ROW : count;
    }
}

// Does nothing if the list is longer than `capacity`.
KERNEL void BLOCKS_OF(TILE_BLOCK, 8) fillRows(CELL_PARAMETERS, LIST_PARAMETERS, GLOBAL const mm_long* RESTRICT offsets,
                                              GLOBAL int* indices, mm_long capacity) {
    LOCAL int rowBuffers[TILE_BLOCK / LANES][USED_ROW_BUFFER];
    LOCAL OpenRow openRows[TILE_BLOCK >> (LANES > 1 ? FEWEST_SUBWARP_BITS : 0)];
    if (offsets[numRows] > capacity)
        return;
    const DistanceTest test = loadDistanceTest(metric);
    FOR_EACH_SUBWARP_ITEM (item, numRows) {
        const Point point = POINT_OF(item);
        const int row = ROW_OF(item);
        const int length = IS_BUSY(item) ? (int)(offsets[row + 1] - offsets[row]) : 0;
        GLOBAL int* space = findRowSpace(indices + offsets[row], length, rowBuffers[LOCAL_ID / LANES], SUBWARP_SIZE);
        LOCAL_ARG OpenRow* own = &openRows[LOCAL_ID >> subwarpBits];
        const OpenRow opened = {space, indices + offsets[row], length, 0};
        if (SUBWARP_LANE == 0)
            *own = opened;
        // The lanes stay in step, and a vote gives each its place. Atomic operations would leave them diverged.
        const unsigned int subwarp = (0xffffffffu >> (32 - SUBWARP_SIZE)) << (LANE - SUBWARP_LANE);
        const unsigned int earlierLanes = (1u << LANE) - 1;
        int filled = 0;
        int hasDoubts = 0;
        FOR_EACH_SPAN (point, IS_BUSY(item)) {
#pragma unroll 1
            for (int place = SPAN.begin + SUBWARP_LANE; warpAny(place < SPAN.end); place += SUBWARP_SIZE) {
                const Point source = sorted[min(place, max(SPAN.end - 1, 0))];
                const bool isEntry =
                    isSureEntry(point, source, test, groups, inBothSets, &hasDoubts) && place < SPAN.end;
                const unsigned int writers = warpBallot(isEntry) & subwarp;
                if (isEntry)
                    space[filled + countBits(writers & earlierLanes)] = source.id;
                filled += countBits(writers);
            }
        }
        if (SUBWARP_LANE == 0)
            own->filled = filled;
        SYNC_WARP;
        if (warpAny(hasDoubts))
            settleDoubts(CELL_ARGUMENTS, LIST_ARGUMENTS, point, IS_BUSY(item), true, own);
        SYNC_WARP;
#pragma unroll 1
        for (int lane = 0; lane < LANES; lane += SUBWARP_SIZE) {
            const OpenRow full = openRows[(LOCAL_ID - LANE + lane) >> subwarpBits];
            sortRow(full.space, full.entries, full.length, rowBuffers[LOCAL_ID / LANES]);
        }
    }
}

// Adds the optional fields to a sorted list. The first entry of each source finds all of that source's images again.
// `overflow` gets an atom whose shift does not fit.
KERNEL void describeEntries(CELL_PARAMETERS, LIST_PARAMETERS, GLOBAL const mm_long* RESTRICT offsets,
                            GLOBAL const int* RESTRICT indices, int dimensions, int wantsDistances,
                            GLOBAL double* distances, int wantsVectors, GLOBAL double* vectors, int wantsShifts,
                            GLOBAL int* shifts, GLOBAL int* RESTRICT overflow) {
    FOR_EACH_SUBWARP_ITEM (row, numRows) {
        const int i = points[row].id;
        const Position centre = positions[i];
        const mm_long begin = offsets[row];
        const mm_long end = offsets[row + 1];
        for (mm_long first = begin + SUBWARP_LANE; IS_BUSY(row) && first < end; first += SUBWARP_SIZE) {
            const int j = indices[first];
            if (first > begin && indices[first - 1] == j)
                continue;
            const Position delta = minus(positions[j], centre);
            const Position base = roundingShift(delta, geometry);
            mm_long entry = first;
            for (int image = 0; image < numImages; image++) {
                const Position shift = plus(base, imageOffsets[image]);
                const Position v = applyShift(delta, shift, geometry);
                if (!(inner(v, v) < threshold && isImageListed(image, numImages, i == j)))
                    continue;
                if (wantsDistances)
                    distances[entry] = sqrt(inner(v, v));
                const double vectorParts[3] = {v.x, v.y, v.z};
                const double shiftParts[3] = {shift.x, shift.y, shift.z};
                UNROLL
                for (int k = 0; k < 3; k++) {
                    if (k < dimensions && wantsVectors)
                        vectors[entry * dimensions + k] = vectorParts[k];
                    if (k < dimensions && wantsShifts) {
                        shifts[entry * dimensions + k] = (int)shiftParts[k];
                        if (fabs(shiftParts[k]) > LARGEST_INT)
                            overflow[0] = j;
                    }
                }
                entry++;
            }
        }
    }
}
