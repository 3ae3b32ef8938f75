// Results that are laid out by index: packed distances, triplet sums and fingerprints.

#include "exact.cc"

typedef mm_ulong Count;
#include "packing.inc"

// A block takes DISTANCE_ROWS rows against BLOCK columns. Each thread keeps its column in registers, so the positions
// cost next to nothing and the kernel runs at the speed of its writes. Entry `start` is in row firstRow.
KERNEL void writeDistances(GLOBAL const Position* RESTRICT positions, GLOBAL const int* RESTRICT atoms, int n,
                           GLOBAL const Geometry* RESTRICT geometry, int firstRow, int endRow, mm_long start,
                           mm_long count, GLOBAL OUTPUT_TYPE* RESTRICT distances) {
    LOCAL Position rows[DISTANCE_ROWS];
    const int numColumnBlocks = (n - firstRow + BLOCK - 1) / BLOCK;
    const mm_long numItems = (mm_long)((endRow - firstRow + DISTANCE_ROWS - 1) / DISTANCE_ROWS) * numColumnBlocks;
    for (mm_long item = GROUP_ID; item < numItems; item += NUM_GROUPS) {
        const int top = firstRow + (int)(item / numColumnBlocks) * DISTANCE_ROWS;
        const int left = top + 1 + (int)(item % numColumnBlocks) * BLOCK;
        const int j = left + LOCAL_ID;
        SYNC_THREADS;
        if (LOCAL_ID < DISTANCE_ROWS && left < n)
            rows[LOCAL_ID] = positions[atoms[min(top + (int)LOCAL_ID, n - 1)]];
        SYNC_THREADS;
        if (j < n) {
            const Position column = positions[atoms[j]];
            const int numRows = min(DISTANCE_ROWS, min(endRow, j) - top);
            mm_long entry = (mm_long)firstPairOfRow(top, n) + (j - top - 1) - start;
#pragma unroll 4
            for (int r = 0; r < numRows; r++) {
                Position v = minus(column, rows[r]);
#ifdef PERIODIC
                v = nearestImage(v, geometry);
#endif
                if ((mm_ulong)entry < (mm_ulong)count)
                    distances[entry] = sqrt((OUTPUT_TYPE)inner(v, v));
                entry += n - (top + r) - 2;
            }
        }
    }
}

// A team takes a run of entries. Each lane decodes the index of its first, and from there steps as the loops would.
KERNEL void writeTripletSums(GLOBAL const OUTPUT_TYPE* RESTRICT values, int n, mm_long start, mm_long count,
                             GLOBAL OUTPUT_TYPE* RESTRICT sums) {
    const int runLength = LANES * TRIPLETS_PER_LANE;
    for (mm_long first = (mm_long)TEAM_ID * runLength + LANE; first < count; first += (mm_long)NUM_TEAMS * runLength) {
        Count decoded[3];
        decodeTriplet(start + first, n, &decoded[0], &decoded[1], &decoded[2]);
        int z = (int)decoded[0], y = (int)decoded[1], x = (int)decoded[2];
        OUTPUT_TYPE outer = values[z] + values[y];
        GLOBAL OUTPUT_TYPE* run = sums + first;
        const int end = (int)min((mm_long)runLength, count - first);
        for (int k = 0; k < end; k += LANES, x += LANES) {
            while (x >= n) {
                if (++y == n)
                    y = ++z;
                x += y - n;
                outer = values[z] + values[y];
            }
            run[k] = outer + values[x];
        }
    }
}

KERNEL void quantizeDistances(GLOBAL const Position* RESTRICT positions, int numPositions, int numFrames,
                              GLOBAL const int2* RESTRICT pairs, int numPairs, double resolution,
                              GLOBAL unsigned short* RESTRICT steps) {
    FOR_EACH_ITEM (item, numFrames * numPairs) {
        GLOBAL const Position* x = positions + (mm_long)(item / numPairs) * numPositions;
        const int2 pair = pairs[item % numPairs];
        const Position v = minus(x[pair.y], x[pair.x]);
        steps[item] = (unsigned short)fmin(floor(sqrt(inner(v, v)) / resolution + 0.5), 256.0);
    }
}
