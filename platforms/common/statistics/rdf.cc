// Histograms of distances. A block owns a chunk of one frame's rows, counts their pairs in local memory, and adds that
// to the frame's histogram. A distance within rounding of a bin's edge is computed again in double.

#define SQUARES_OF_NEAREST_IMAGES

#include "atomics.cc"
#include "pairWalk.cc"

// A bound on the relative error of a square root and a product in float.
#define BINNING_ERROR 6e-7f

// `thresholds` are the squares of the edges in nm^2. A pair out of range gets numBins.
OUT_OF_LINE int findBinExactly(Position from, Position to, GLOBAL const Geometry* geometry,
                               GLOBAL const double* thresholds, int numBins) {
    const Position v = nearestImage(minus(to, from), geometry);
    const double r2 = inner(v, v);
    int low = 0;
    int high = numBins + 1;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (thresholds[middle] <= r2)
            low = middle;
        else
            high = middle;
    }
    return low;
}

// The histograms of two systems lie `frameStride` apart, which is 0 if they are one. With one set of atoms each pair is
// found once, and counts twice. If LOCAL_BINS is not defined, there is no local histogram.
KERNEL void BLOCKS_OF(TILE_BLOCK, 8)
    countDistances(CELL_PARAMETERS, GLOBAL const Layout* RESTRICT layouts, GLOBAL const int* RESTRICT firstChunks,
                   int numSystems, int rowsPerChunk, double cutoff, int numBins,
                   GLOBAL const double* RESTRICT thresholds, mm_long firstFrame, int frameStride,
                   GLOBAL mm_ulong* RESTRICT counts) {
#ifdef LOCAL_BINS
    LOCAL unsigned int localCounts[LOCAL_BINS];
#endif
    const mm_ulong weight = hasOneSet ? 2 : 1;
    for (int chunk = GROUP_ID; chunk < firstChunks[numSystems]; chunk += NUM_GROUPS) {
        const int frame = findEntry(firstChunks, 1, numSystems, chunk);
        const int begin = spans[frame].firstRow + (chunk - firstChunks[frame]) * rowsPerChunk;
        const int end = min(begin + rowsPerChunk, spans[frame + 1].firstRow);
        GLOBAL mm_ulong* histogram = counts + (firstFrame + frame) * frameStride;
#ifdef LOCAL_BINS
        for (int bin = LOCAL_ID; bin < numBins; bin += TILE_BLOCK)
            localCounts[bin] = 0;
        SYNC_THREADS;
#endif

        ENTER_SYSTEM_NUMBER(frame);
        const float binsPerUnit = (float)(layouts[frame].unit / cutoff * numBins);
        const float tolerance = metric->error * binsPerUnit + BINNING_ERROR * numBins;
        const float farthest = (numBins + tolerance) / binsPerUnit;
        const float outside = fmin(metric->surelyOutside, farthest * farthest * (1 + BINNING_ERROR));
        for (int turn = begin + (LOCAL_ID >> subwarpBits); warpAny(turn < end); turn += TILE_BLOCK >> subwarpBits) {
            const int item = min(turn, end - 1);
            Row row = ROW_AT(item);
            row.halfFrom = HALF_FROM(item);
            row.outside = outside;
            FOR_EACH_PAIR (pair, row) {
                const float scaled = sqrt(pair.square) * binsPerUnit;
                int bin = (int)scaled;
                if (!(fabs(scaled - bin - 0.5f) < 0.5f - tolerance))
                    bin = findBinExactly(positions[row.point.id], positions[pair.source.id], geometry, thresholds,
                                         numBins);
                if (bin >= numBins)
                    continue;
#ifdef LOCAL_BINS
                incrementLocal(&localCounts[bin]);
#else
                ATOMIC_ADD(&histogram[bin], weight);
#endif
            }
        }

#ifdef LOCAL_BINS
        SYNC_THREADS;
        for (int bin = LOCAL_ID; bin < numBins; bin += TILE_BLOCK)
            if (localCounts[bin] > 0)
                ATOMIC_ADD(&histogram[bin], weight * localCounts[bin]);
#endif
    }
}
