// Lists of the k nearest. A warp owns a row. See CommonNearestKernel.cpp for the passes, and nearestRow.cc for a row.
//
// A finished row is kept in `nearAtoms` and `nearCells`, at k times its number, until the rows' lengths have been
// summed.

#include "pairWalk.cc"

#include "entries.cc"
#include "nearestRow.cc"
#include "sourceTree.cc"

// The first pass takes every row, and a later one those that are unfinished. Each warp has `capacity` entries of
// `buffers`, unless they fit local memory.
#define PASS_PARAMETERS                                                                                                \
    int k, int isFirst, int capacity, GLOBAL NearEntry *buffers, int hasResultRows,                                    \
        GLOBAL const int *RESTRICT resultRows, GLOBAL mm_long *RESTRICT lengths, GLOBAL int *RESTRICT nearAtoms,       \
        int keepsCells, GLOBAL int *RESTRICT nearCells, GLOBAL PassCounters *RESTRICT counters

#ifdef MANY_IMAGES
#define RESIDENT_BLOCKS 2
#define PREPARE_OFFERS const Layers layers = findLayers(geometry)
#define OFFER(j, threshold) offerAllImages(&near, &layers, j, minus(x[j], near.centre), threshold)
#else
#define RESIDENT_BLOCKS 7
#define PREPARE_OFFERS
#define OFFER(j, threshold) offerRoundedImage(&near, j, minus(x[j], near.centre), threshold)
#endif

// CUDA variant:
// CUDA variant: LOCAL_BUFFERS
#ifdef LOCAL_BUFFERS
#define DECLARE_BUFFER                                                                                                 \
    LOCAL NearEntry localBuffers[TILE_BLOCK / LANES][LOCAL_ENTRIES];                                                   \
    NearEntry* buffer = localBuffers[LOCAL_ID / LANES]
#else
#define DECLARE_BUFFER GLOBAL NearEntry* buffer = buffers + (mm_long)WARP_ID * capacity
#endif

// Sources that pass a quick test wait in a list of the warp's, so that an offer has work for many lanes.
#define DECLARE_WAITING                                                                                                \
    LOCAL int waitingLists[TILE_BLOCK / LANES][2 * LANES];                                                             \
    LOCAL_ARG int* waiting = waitingLists[LOCAL_ID / LANES]

// Returns the new length of the list.
FUNCTION int addWaiting(LOCAL_ARG int* waiting, int length, bool hasSource, int atom) {
    const unsigned int adders = warpBallot(hasSource);
    if (hasSource)
        waiting[length + countBits(adders & ((1u << LANE) - 1))] = atom;
    return length + countBits(adders);
}

// Takes up to one source for each lane off the end of a list that is not empty.
#define OFFER_WAITING(numWaiting)                                                                                      \
    {                                                                                                                  \
        SYNC_WARP;                                                                                                     \
        const int j = waiting[max(numWaiting - 1 - LANE, 0)];                                                          \
        SYNC_WARP;                                                                                                     \
        OFFER(j, LANE < numWaiting ? findThreshold(RULE_ARGUMENTS, near.atom, j) : 0);                                 \
        numWaiting = max(numWaiting - LANES, 0);                                                                       \
    }

FUNCTION void keepRow(NearRow* near, mm_long first, GLOBAL mm_long* length, GLOBAL int* nearAtoms, int keepsCells,
                      GLOBAL int* nearCells, GLOBAL PassCounters* counters) {
    sortAndCut(near);
    for (int n = LANE; n < near->count; n += LANES) {
        nearAtoms[first + n] = near->entries[n].atom;
        for (int axis = 0; axis < 3 && keepsCells; axis++)
            nearCells[3 * (first + n) + axis] = near->entries[n].cells[axis];
    }
    if (LANE == 0) {
        *length = near->count;
        if (near->count == near->k && counters->hasFullRow == 0)
            counters->hasFullRow = 1;
    }
    SYNC_WARP;
}

// One lane calls this.
FUNCTION void leaveRow(GLOBAL mm_long* length, GLOBAL int* reason) {
    *length = UNFINISHED;
    if (*reason == 0)
        *reason = 1;
}

// Offers every source of its system to each row. Only `numWarps` warps have a buffer.
KERNEL void searchAllSources(GLOBAL const Position* RESTRICT positions, GLOBAL const Geometry* RESTRICT geometries,
                             int geometryStride, GLOBAL const SystemSpan* RESTRICT spans, int numSystems,
                             GLOBAL const int* RESTRICT atoms, int firstRow, int endRow, int numWarps, RULE_PARAMETERS,
                             PASS_PARAMETERS) {
    DECLARE_BUFFER;
    const int numWorkers = min(numWarps, NUM_WARPS);
    for (int row = firstRow + WARP_ID; row < endRow && WARP_ID < numWorkers; row += numWorkers) {
        const int resultRow = hasResultRows ? resultRows[row] : row;
        const int system = FIND_SYSTEM(spans, firstRow, numSystems, row);
        const SystemSpan span = spans[system];
        GLOBAL const Position* x = positions + span.firstPosition;
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        const int i = atoms[span.firstRowAtom + row - span.firstRow];
        const Layers layers = findLayers(geometry);
        NearRow near = {buffer, 0, capacity, k, cutoff, NO_ATOM, i, x[i], geometry};
        for (int source = LANE; source - LANE < span.numSources; source += LANES) {
            const int j = atoms[span.firstSourceAtom + min(source, span.numSources - 1)];
            const double threshold = source < span.numSources ? findThreshold(RULE_ARGUMENTS, i, j) : 0;
            if (hasSingleImageWithin(near.reach, geometry))
                offerRoundedImage(&near, j, minus(x[j], near.centre), threshold);
            else
                offerAllImages(&near, &layers, j, minus(x[j], near.centre), threshold);
        }
        keepRow(&near, (mm_long)row * k, lengths + resultRow, nearAtoms, keepsCells, nearCells, counters);
    }
}

// Offers the sources within the cells' reach that pass a test in float.
// With MANY_IMAGES it takes the systems whose sources can have several images in reach, and otherwise the others.
KERNEL void BLOCKS_OF(TILE_BLOCK, RESIDENT_BLOCKS)
    searchCells(GLOBAL const Position* RESTRICT allPositions, GLOBAL const Geometry* RESTRICT geometries,
                int geometryStride, GLOBAL const SystemSpan* RESTRICT spans, int numSystems,
                GLOBAL const int* RESTRICT systemOfPoint, GLOBAL const Point* RESTRICT points,
                GLOBAL const Point* RESTRICT sorted, GLOBAL const int* RESTRICT order, int hasOneSet,
                GLOBAL const int* RESTRICT allCellStarts, GLOBAL const Metric* RESTRICT metrics,
                GLOBAL const Layout* RESTRICT layouts, int numRows, int numWarps, int mostWork, RULE_PARAMETERS,
                PASS_PARAMETERS) {
    DECLARE_BUFFER;
    DECLARE_WAITING;
    const int subwarpBits = LANES > 1 ? 5 : 0;
    const int numWorkers = min(numWarps, NUM_WARPS);
    for (int item = WARP_ID; item < numRows && WARP_ID < numWorkers; item += numWorkers) {
        const int row = ROW_OF(item);
        const int resultRow = hasResultRows ? resultRows[row] : row;
        const int system = numSystems > 1 ? systemOfPoint[item] : 0;
        GLOBAL const Metric* metric = metrics + system;
#ifdef MANY_IMAGES
        if (metric->hasSingleImage || !(isFirst || lengths[resultRow] == UNFINISHED))
            continue;
#else
        if (!metric->hasSingleImage && LANE == 0 && counters->hasManyImages == 0)
            counters->hasManyImages = 1;
        if (!metric->hasSingleImage || !(isFirst || lengths[resultRow] == UNFINISHED))
            continue;
#endif
        GLOBAL const int* cellStarts = allCellStarts + spans[system].firstCell;
        GLOBAL const Position* x = allPositions + spans[system].firstPosition;
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        const Point point = POINT_OF(item);
        const double radius = layouts[system].cutoff;
        NearRow near = {buffer, 0, capacity, k, radius * (1 + 1e-9), NO_ATOM, point.id, x[point.id], geometry};
        PREPARE_OFFERS;
        int numWaiting = 0;
        int work = 0;
        const Row walker = makeRow(point, KEY_OF_NO_ATOM, true, metric);
        FOR_EACH_SPAN (walker) {
            work += SPAN.end - SPAN.begin;
            if (work > mostWork)
                break;
            FOR_EACH_CANDIDATE (pair, walker) {
                numWaiting = addWaiting(waiting, numWaiting, pair.isPossible, pair.source.id);
                if (numWaiting >= LANES)
                    OFFER_WAITING(numWaiting)
            }
        }
        if (numWaiting > 0)
            OFFER_WAITING(numWaiting)
        SYNC_WARP;

        if (work <= mostWork && (near.count >= k || radius >= cutoff)) {
            keepRow(&near, (mm_long)row * k, lengths + resultRow, nearAtoms, keepsCells, nearCells, counters);
        } else if (LANE == 0) {
            leaveRow(lengths + resultRow, work > mostWork ? &counters->hasTooMany : &counters->hasTooFew);
        }
    }
}

// A child's place among its siblings is in the lowest bits of its urgency, below its squared gap as a float.
#define VISITED LARGEST_INT

FUNCTION int findLeastInWarp(int number) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_min_sync(0xffffffff, number);
#else
    REDUCE_OVER_WARP(number, min);
    return warpShuffle(number, 0);
#endif
}

// Takes the unfinished rows, and offers each the leaves within its reach: first its own, which gives a short reach, and
// then the others depth first, from the nearest child on. Without MANY_IMAGES it reaches only as far as sources have a
// single image, and may leave a row unfinished.
KERNEL void BLOCKS_OF(TILE_BLOCK, RESIDENT_BLOCKS - RESIDENT_BLOCKS / 4)
    searchTree(GLOBAL const Position* RESTRICT positions, GLOBAL const Geometry* RESTRICT geometries,
               int geometryStride, GLOBAL const SystemSpan* RESTRICT spans, int numSystems,
               GLOBAL const int* RESTRICT atoms, GLOBAL const TreeSite* RESTRICT sites,
               GLOBAL const TreeNode* RESTRICT nodes, TreeLevels levels, int numRows, int numWarps, RULE_PARAMETERS,
               PASS_PARAMETERS) {
    DECLARE_BUFFER;
    DECLARE_WAITING;
    int urgencies[MOST_LEVELS][TREE_FAN / LANES];
    const int numWorkers = min(numWarps, NUM_WARPS);
    for (int row = WARP_ID; row < numRows && WARP_ID < numWorkers; row += numWorkers) {
        const int resultRow = hasResultRows ? resultRows[row] : row;
        if (lengths[resultRow] != UNFINISHED)
            continue;
        const int system = FIND_SYSTEM(spans, firstRow, numSystems, row);
        const int first = spans[system].firstSource, end = first + spans[system].numSources;
        GLOBAL const Position* x = positions + spans[system].firstPosition;
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        const int i = atoms[spans[system].firstRowAtom + row - spans[system].firstRow];
        double radius = cutoff;
#ifndef MANY_IMAGES
        for (int axis = 0; axis < geometry->numPeriodic; axis++)
            radius = lesser(radius, SINGLE_IMAGE_REACH * geometry->widths[axis]);
#endif
        NearRow near = {buffer, 0, capacity, k, radius, NO_ATOM, i, x[i], geometry};
        PREPARE_OFFERS;
        const TreeSite site = makeTreeSite(near.centre, i, geometry);
        const double gapFactor = findGapFactor(geometry);
        const Periods periods = findPeriods(geometry);

        // `level` is that of the children of `parent`. The leaves are at 0.
        int level = levels.count - 1, parent = 0, numWaiting = 0;
        const int ownLeaf = findLeafOf(site, sites, first, end);
        int leaf = ownLeaf;
        for (bool isNew = true; level < levels.count && first < end;) {
            for (int place = leaf * TREE_FAN + LANE; leaf >= 0 && place - LANE < (leaf + 1) * TREE_FAN;
                 place += LANES) {
                const TreeSite other = sites[max(first, min(place, end - 1))];
                const bool isNear = mayBeWithin(near.reach, site, other, periods, gapFactor);
                numWaiting = addWaiting(waiting, numWaiting, isNear && place >= first && place < end, other.atom);
                // Cutting the row shortens the reach, which pays once about as many sources wait as it holds.
                if (numWaiting >= min(k, LANES)) {
                    while (numWaiting > 0)
                        OFFER_WAITING(numWaiting)
                    if (near.count >= (near.lastAtom == NO_ATOM ? k : k + (k + 1) / 2))
                        sortAndCut(&near);
                }
            }
            leaf = -1;

            int next = VISITED;
            for (int c = LANE; c < TREE_FAN && level >= 0; c += LANES) {
                const int child = parent * TREE_FAN + c;
                const int bits = TREE_BITS * (level + 1);
                GLOBAL const TreeNode* node = nodes + levels.starts[level] + child;
                int urgency = isNew ? VISITED : urgencies[level][c / LANES];
                if (isNew && child >= first >> bits && child <= (end - 1) >> bits) {
                    const double square = sumSquaredGaps(site, *node, periods) * gapFactor;
                    urgency = (floatToBits((float)lesser(square, 1e38)) & -TREE_FAN) | c;
                }
                // Among sources that coincide with the row, only lower atoms can still enter it.
                if (near.reach == 0 && urgency != VISITED && node->leastAtom > near.lastAtom)
                    urgency = VISITED;
                urgencies[level][c / LANES] = urgency;
                next = min(next, urgency);
            }
            next = findLeastInWarp(next);
            isNew = next != VISITED && !(bitsToFloat(next & -TREE_FAN) > near.reach * near.reach);
            if (!isNew) {
                level++;
                parent /= TREE_FAN;
                continue;
            }
            const int c = next % TREE_FAN;
            if (c % LANES == LANE)
                urgencies[level][c / LANES] = VISITED;
            const int child = parent * TREE_FAN + c;
            isNew = level > 0;
            if (isNew) {
                level--;
                parent = child;
            } else if (child != ownLeaf) {
                leaf = child;
            }
        }
        if (numWaiting > 0)
            OFFER_WAITING(numWaiting)
        if (near.count >= k || radius >= cutoff)
            keepRow(&near, (mm_long)row * k, lengths + resultRow, nearAtoms, keepsCells, nearCells, counters);
        else if (LANE == 0)
            leaveRow(lengths + resultRow, &counters->hasTooFew);
        SYNC_WARP;
    }
}

// A thread owns one of the k places of a row.
KERNEL void writeNearest(GLOBAL const Position* RESTRICT positions, GLOBAL const Geometry* RESTRICT geometries,
                         int geometryStride, GLOBAL const SystemSpan* RESTRICT spans, int numSystems,
                         GLOBAL const int* RESTRICT atoms, int numRows, int k, int hasResultRows,
                         GLOBAL const int* RESTRICT resultRows, GLOBAL const int* RESTRICT nearAtoms, int keepsCells,
                         GLOBAL const int* RESTRICT nearCells, GLOBAL const mm_long* RESTRICT offsets,
                         ENTRY_PARAMETERS) {
    for (mm_long item = GLOBAL_ID; item < (mm_long)numRows * k; item += GLOBAL_SIZE) {
        const int row = item <= LARGEST_INT ? (int)item / k : (int)(item / k);
        const int resultRow = hasResultRows ? resultRows[row] : row;
        const mm_long entry = offsets[resultRow] + (item - (mm_long)row * k);
        if (entry >= offsets[resultRow + 1])
            continue;
        const int j = nearAtoms[item];
        if (!keepsCells) {
            indices[entry] = j;
            continue;
        }
        const int system = FIND_SYSTEM(spans, firstRow, numSystems, row);
        const SystemSpan span = spans[system];
        GLOBAL const Position* x = positions + span.firstPosition;
        GLOBAL const Geometry* geometry = geometries + system * geometryStride;
        const Position delta = minus(x[j], x[atoms[span.firstRowAtom + row - span.firstRow]]);
        const Position cells = makePosition(nearCells[3 * item], nearCells[3 * item + 1], nearCells[3 * item + 2]);
        storeEntry(ENTRY_ARGUMENTS, entry, j, delta,
                   plus(roundingShift(delta, geometry), combine(geometry->basisShifts, cells)), geometry);
    }
}
