// Results that are laid out by index: packed distances, rectangles of distances, triplet sums and fingerprints.

#include "points.cc"

typedef mm_ulong Count;
#include "packing.inc"

// Threads write this many adjacent entries together, from an index that is a multiple of it.
#define RUN 32

#ifdef FROM_POINTS
typedef Point Site;
#define loadSite(index) points[index]
#else
typedef Position Site;
#define loadSite(index) positions[atoms[index]]
#endif

FUNCTION double findDistance(Position a, Position b, GLOBAL const Geometry* geometry) {
    Position v = minus(b, a);
#ifdef PERIODIC
    v = nearestImage(v, geometry);
#endif
    return sqrt(inner(v, v));
}

OUT_OF_LINE float findCloseDistance(int i, int j, GLOBAL const Position* positions, GLOBAL const Geometry* geometry) {
    return (float)findDistance(positions[i], positions[j], geometry);
}

// A block takes DISTANCE_ROWS rows against DISTANCE_COLUMNS columns, which it keeps in local memory. Each row moves the
// block's window back by less than a RUN, so that only whole cache lines are written. Entry `start` is in row firstRow.
KERNEL void writeDistances(GLOBAL const Position* RESTRICT positions, GLOBAL const int* RESTRICT atoms,
                           GLOBAL const Point* RESTRICT points, GLOBAL const Metric* RESTRICT metric, int n,
                           GLOBAL const Geometry* RESTRICT geometry, int firstRow, int endRow, mm_long start,
                           mm_long count, GLOBAL OUTPUT_TYPE* RESTRICT distances) {
    LOCAL Site columns[RUN + DISTANCE_COLUMNS];
    LOCAL Site rows[DISTANCE_ROWS];
#ifdef FROM_POINTS
    LOCAL Images images;
    loadImages(&images, metric);
    const Shape shape = metric->shape;
    const float unit = metric->unit;
    const float tooClose = metric->tooClose;
#endif
    const int numWindows = (n - firstRow + RUN + DISTANCE_COLUMNS - 1) / DISTANCE_COLUMNS;
    const mm_long numItems = (mm_long)((endRow - firstRow + DISTANCE_ROWS - 1) / DISTANCE_ROWS) * numWindows;
    for (mm_long item = GROUP_ID; item < numItems; item += NUM_GROUPS) {
        const int top = firstRow + (int)(item / numWindows) * DISTANCE_ROWS;
        const int left = top + 1 + (int)(item % numWindows) * DISTANCE_COLUMNS - RUN;
        const int numRows = left < n ? min(DISTANCE_ROWS, endRow - top) : 0;
        SYNC_THREADS;
        for (int k = LOCAL_ID; k < RUN + DISTANCE_COLUMNS && left + k < n; k += BLOCK)
            columns[k] = loadSite(max(left + k, 0));
        if ((int)LOCAL_ID < numRows)
            rows[LOCAL_ID] = loadSite(top + LOCAL_ID);
        SYNC_THREADS;
        for (int r = LOCAL_ID / RUN; r < numRows; r += BLOCK / RUN) {
            const Site row = rows[r];
            // Column k of the window is entry first + k.
            const mm_long first = (mm_long)firstPairOfRow(top + r, n) + (left - (top + r) - 1) - start;
            const int aligned = RUN - (int)(first & (RUN - 1));
            const int lowest = (int)min(max((mm_long)(top + r + 1 - left), max(-first, (mm_long)0)), (mm_long)n + RUN);
            const int end =
                (int)max(min((mm_long)min(aligned + DISTANCE_COLUMNS, n - left), count - first), (mm_long)0);
            int k = aligned + LOCAL_ID % RUN;
            k += max(lowest - k + RUN - 1, 0) / RUN * RUN;
#ifdef PERIODIC // NVIDIA's OpenCL compiler hangs if it unrolls around the search for images.
#pragma unroll 1
#else
#pragma unroll 4
#endif
            for (; k < end; k += RUN) {
                const Site column = columns[k];
#ifdef FROM_POINTS
                const float r2 = nearestSquare(separate(row, column, shape), &images);
                distances[first + k] =
                    r2 >= tooClose ? sqrt(r2) * unit : findCloseDistance(row.id, column.id, positions, geometry);
#else
                distances[first + k] = findDistance(row, column, geometry);
#endif
            }
        }
    }
}

// A warp takes a run of entries of the rectangle, so that its lanes are busy and write together whatever the shape is.
KERNEL void writeRectangle(GLOBAL const Position* RESTRICT positions, GLOBAL const int* RESTRICT atoms, int firstSource,
                           int numSources, GLOBAL const Geometry* RESTRICT geometry, int runLength, mm_long start,
                           mm_long count, GLOBAL OUTPUT_TYPE* RESTRICT distances) {
    for (mm_long first = (mm_long)WARP_ID * runLength + LANE; first < count; first += (mm_long)NUM_WARPS * runLength) {
        int row = (int)((start + first) / numSources);
        int column = (int)((start + first) % numSources);
        Position origin = positions[atoms[row]];
        const int end = (int)min((mm_long)runLength, count - first);
#pragma unroll 1
        for (int k = 0; k < end; k += LANES, column += LANES) {
            if (column >= numSources) {
                row += column / numSources;
                column %= numSources;
                origin = positions[atoms[row]];
            }
            distances[first + k] = (OUTPUT_TYPE)findDistance(origin, positions[atoms[firstSource + column]], geometry);
        }
    }
}

// A warp takes a run of entries. Each lane decodes the index of its first, and from there steps as the loops would.
KERNEL void writeTripletSums(GLOBAL const OUTPUT_TYPE* RESTRICT values, int n, mm_long start, mm_long count,
                             GLOBAL OUTPUT_TYPE* RESTRICT sums) {
    const int runLength = LANES * TRIPLETS_PER_LANE;
    for (mm_long first = (mm_long)WARP_ID * runLength + LANE; first < count; first += (mm_long)NUM_WARPS * runLength) {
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
