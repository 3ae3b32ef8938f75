// Other forms of a finished list.

#include "base.cc"

// Gives each frame of a stack offsets of its own, which start at 0.
KERNEL void splitOffsets(GLOBAL const mm_long* RESTRICT offsets, int numFrames, int rowsPerFrame,
                         GLOBAL mm_long* RESTRICT ownOffsets, GLOBAL mm_long* RESTRICT frameOffsets) {
    FOR_EACH_ITEM (item, numFrames * (rowsPerFrame + 1)) {
        const int frame = item / (rowsPerFrame + 1);
        ownOffsets[item] = offsets[item - frame] - offsets[frame * rowsPerFrame];
    }
    FOR_EACH_ITEM (frame, numFrames + 1)
        frameOffsets[frame] = offsets[frame * rowsPerFrame];
}

// A warp owns a row.
KERNEL void writeEdgeIndex(GLOBAL const mm_long* RESTRICT offsets, GLOBAL const int* RESTRICT indices, int numRows,
                           mm_long numEntries, int hasParticles, GLOBAL const int* RESTRICT particles,
                           GLOBAL mm_long* RESTRICT edges) {
    FOR_EACH_WARP_ITEM (row, numRows) {
        const int i = hasParticles ? particles[row] : row;
        for (mm_long entry = offsets[row] + LANE; entry < min(offsets[row + 1], numEntries); entry += LANES) {
            edges[entry] = i;
            edges[numEntries + entry] = indices[entry];
        }
    }
}

// Each warp writes the longest of its rows.
KERNEL void findLongestRows(GLOBAL const mm_long* RESTRICT offsets, int numRows, int numShares,
                            GLOBAL mm_long* RESTRICT longest) {
    FOR_EACH_WARP_ITEM (share, numShares) {
        mm_long length = 0;
        for (int row = share * LANES + LANE; row < numRows; row += numShares * LANES)
            length = max(length, offsets[row + 1] - offsets[row]);
        REDUCE_OVER_WARP(length, max);
        if (LANE == 0)
            longest[share] = length;
    }
}

// A warp owns a row.
KERNEL void writePadded(GLOBAL const mm_long* RESTRICT offsets, GLOBAL const int* RESTRICT indices, int numRows,
                        mm_long numEntries, mm_long width, GLOBAL int* RESTRICT padded) {
    FOR_EACH_WARP_ITEM (row, numRows) {
        const mm_long first = offsets[row];
        const mm_long end = min(offsets[row + 1], numEntries);
        for (mm_long column = LANE; column < width; column += LANES)
            padded[row * width + column] = first + column < end ? indices[first + column] : -1;
    }
}
