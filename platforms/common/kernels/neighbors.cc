// Neighbor lists. A team owns a row: it counts it, and after the counts are summed it fills it, in any order.
// sortRows.cc then sorts the rows. Entries that float arithmetic cannot decide are decided as PairJudge does.

#include "cells.cc"

// Unless told to count everything, a row gives up at a span with more work than this, so that a hopeless list is
// refused after a sample of its rows.
#define LONGEST_GUARDED_SPAN 4096

#define LIST_PARAMETERS                                                                                                \
    GLOBAL const char *RESTRICT inBothSets, GLOBAL const Position *RESTRICT imageOffsets, int numImages,               \
        double threshold

// The offsets come in opposite pairs, so the middle one is zero and those after it are positive.
FUNCTION bool isImageListed(int image, int numImages, bool isSelf) {
#ifdef HALF_LIST
    return !isSelf || image > numImages / 2;
#else
    return !isSelf || image != numImages / 2;
#endif
}

RARELY_CALLED int countImages(int i, int j, GLOBAL const Position* positions, GLOBAL const Geometry* geometry,
                              GLOBAL const Position* imageOffsets, int numImages, double threshold) {
    const Position delta = minus(positions[j], positions[i]);
    const Position base = roundingShift(delta, geometry);
    int count = 0;
#pragma unroll 1
    for (int image = 0; image < numImages; image++) {
        const Position v = applyShift(delta, plus(base, imageOffsets[image]), geometry);
        count += inner(v, v) < threshold && isImageListed(image, numImages, i == j) ? 1 : 0;
    }
    return count;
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

// Sets `j` to a lane's candidate and `numEntries` to the number of entries that it makes.
#define JUDGE_CANDIDATE(place)                                                                                         \
    const Point source = sorted[IS_CANDIDATE(place) ? place : 0];                                                      \
    const int j = source.id;                                                                                           \
    const float r2 = square(separate(point, source, shape));                                                           \
    const bool isPossible = IS_CANDIDATE(place) && !(r2 > outside) && !isLeftOut(point.id, j, groups, inBothSets);     \
    int numEntries = isPossible && j != point.id ? 1 : 0;                                                              \
    if (isPossible && !(r2 < inside))                                                                                  \
    numEntries = countImages(point.id, j, positions, geometry, imageOffsets, numImages, threshold)

// Counts every row, or if numSamples is not 0 only that many, evenly spread.
KERNEL void BLOCKS_OF(BLOCK, 4)
    countRows(CELL_PARAMETERS, LIST_PARAMETERS, int isGuarded, int numSamples, GLOBAL mm_long* RESTRICT counts) {
    const Shape shape = metric->shape;
    const float inside = metric->surelyInside;
    const float outside = metric->surelyOutside;
    const int longestSpan = isGuarded ? LONGEST_GUARDED_SPAN / numImages : LARGEST_INT;
    FOR_EACH_TEAM_ITEM (item, numSamples > 0 ? numSamples : numRows) {
        const int row = numSamples > 0 ? (int)((2 * item + 1) * (mm_long)numRows / (2 * numSamples)) : ROW_OF(item);
        const Point point = numSamples > 0 ? points[row] : POINT_OF(item);
        mm_long count = 0;
        bool gaveUp = false;
        FOR_EACH_CANDIDATE (place, point) {
            if (walk.current.end - walk.current.begin > longestSpan) {
                gaveUp = true;
                break;
            }
            JUDGE_CANDIDATE(place);
            count += numEntries;
        }
        REDUCE_OVER_TEAM(count, ADD);
        if (LANE == 0)
            counts[numSamples > 0 ? item : row] = gaveUp ? UNCOUNTED_ROW : count;
    }
}

KERNEL void BLOCKS_OF(BLOCK, 4)
    fillRows(CELL_PARAMETERS, LIST_PARAMETERS, GLOBAL const mm_long* RESTRICT offsets, GLOBAL int* RESTRICT indices) {
    const Shape shape = metric->shape;
    const float inside = metric->surelyInside;
    const float outside = metric->surelyOutside;
    const unsigned int earlierLanes = (1u << LANE) - 1;
    FOR_EACH_TEAM_ITEM (item, numRows) {
        const Point point = POINT_OF(item);
        GLOBAL int* entries = indices + offsets[ROW_OF(item)];
        int filled = 0;
        FOR_EACH_CANDIDATE (place, point) {
            JUDGE_CANDIDATE(place);
            unsigned int writers;
            do {
                writers = teamBallot(numEntries > 0);
                if (numEntries-- > 0)
                    entries[filled + countBits(writers & earlierLanes)] = j;
                filled += countBits(writers);
            } while (numImages > 1 && writers != 0);
        }
    }
}

// Adds the optional fields to a sorted list. The first entry of each source finds all of that source's images again.
// `overflow` gets an atom whose shift does not fit.
KERNEL void describeEntries(CELL_PARAMETERS, LIST_PARAMETERS, GLOBAL const mm_long* RESTRICT offsets,
                            GLOBAL const int* RESTRICT indices, int dimensions, int wantsDistances,
                            GLOBAL double* distances, int wantsVectors, GLOBAL double* vectors, int wantsShifts,
                            GLOBAL int* shifts, GLOBAL int* RESTRICT overflow) {
    FOR_EACH_TEAM_ITEM (row, numRows) {
        const int i = points[row].id;
        const Position centre = positions[i];
        const mm_long begin = offsets[row];
        const mm_long end = offsets[row + 1];
        for (mm_long first = begin + LANE; first < end; first += LANES) {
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
