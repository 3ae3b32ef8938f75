// Sorts up to 512 integers with one warp, by a bitonic network in registers.
//
// Lane l holds the elements l * PER_LANE and following, so that the many steps between near elements need no shuffle.
// A warp has a row buffer in shared memory. If the rows of all its subwarps fit, they are collected there, and reach
// global memory only once, sorted and in whole cache lines.

// Twice as many keys would not fit the registers.
#define SORT_CHUNK 512
#define USED_ROW_BUFFER ROW_BUFFER_SIZE

// Returns where a subwarp collects its row: its part of the row buffer, or the row's place in the list.
FUNCTION int* findRowSpace(int* row, int length, int* rowBuffer, int subwarpSize) {
    const int padded = length <= SORT_CHUNK ? (length + LANES - 1) & -LANES : 2 * ROW_BUFFER_SIZE;
    int upToHere = padded;
    for (int distance = subwarpSize; distance < LANES; distance *= 2) {
        const int earlier = warpShuffle(upToHere, LANE - distance);
        upToHere += LANE >= distance ? earlier : 0;
    }
    return warpShuffle(upToHere, LANES - 1) <= ROW_BUFFER_SIZE ? rowBuffer + upToHere - padded : row;
}

// Puts the smaller of each element k and k ^ mask of a lane first.
template <int PER_LANE>
FUNCTION void orderWithinLane(int (&keys)[PER_LANE], int mask) {
    UNROLL
    for (int k = 0; k < PER_LANE; k++) {
        const int partner = k ^ mask;
        if (k < partner) {
            const int smaller = min(keys[k], keys[partner]);
            keys[partner] = max(keys[k], keys[partner]);
            keys[k] = smaller;
        }
    }
}

// The same for element k of this lane and element k ^ keyMask of lane LANE ^ laneMask.
template <int PER_LANE>
FUNCTION void orderAcrossLanes(int (&keys)[PER_LANE], int laneMask, int keyMask) {
    const bool isFirst = LANE < (LANE ^ laneMask);
    UNROLL
    for (int k = 0; k < PER_LANE; k++) {
        const int partner = k ^ keyMask;
        if (k > partner)
            continue;
        const int other = warpShuffleXor(keys[partner], laneMask);
        if (k < partner) {
            const int partnersOther = warpShuffleXor(keys[k], laneMask);
            keys[partner] = isFirst ? min(keys[partner], partnersOther) : max(keys[partner], partnersOther);
        }
        keys[k] = isFirst ? min(keys[k], other) : max(keys[k], other);
    }
}

template <int LOG_PER_LANE>
FUNCTION void sortInRegisters(const int* from, int* to, int count, int* rowBuffer) {
    constexpr int PER_LANE = 1 << LOG_PER_LANE;
    constexpr int LOG_LANES = 5;
    int keys[PER_LANE];
    UNROLL
    for (int k = 0; k < PER_LANE; k++)
        keys[k] = k * LANES + LANE < count ? from[k * LANES + LANE] : LARGEST_INT;

    // Each level merges sorted runs in pairs: it mirrors one against the other, then halves the stride.
    UNROLL
    for (int level = 1; level <= LOG_PER_LANE; level++) {
        orderWithinLane(keys, (1 << level) - 1);
        UNROLL
        for (int stride = level - 2; stride >= 0; stride--)
            orderWithinLane(keys, 1 << stride);
    }
    // With many keys a loop costs little, and unrolling it would take seconds to compile.
    constexpr int UNROLLED = PER_LANE > 4 ? 1 : LOG_LANES;
#pragma unroll UNROLLED
    for (int level = 1; level <= LOG_LANES; level++) {
        orderAcrossLanes(keys, (1 << level) - 1, PER_LANE - 1);
#pragma unroll UNROLLED
        for (int stride = level - 2; stride >= 0; stride--)
            orderAcrossLanes(keys, 1 << stride, 0);
        UNROLL
        for (int stride = LOG_PER_LANE - 1; stride >= 0; stride--)
            orderWithinLane(keys, 1 << stride);
    }

    if (PER_LANE > 2) {
        // Exchanging places within each 32 keeps both directions of this transposition free of bank conflicts.
        int* scratch = rowBuffer + (from == to ? 0 : from - rowBuffer);
        SYNC_WARP;
        UNROLL
        for (int k = 0; k < PER_LANE; k++)
            if (LANE * PER_LANE + k < count)
                scratch[(LANE * PER_LANE + k) ^ (LANE * PER_LANE / LANES)] = keys[k];
        SYNC_WARP;
        UNROLL
        for (int k = 0; k < PER_LANE; k++)
            if (k * LANES + LANE < count)
                to[k * LANES + LANE] = scratch[k * LANES + (LANE ^ k)];
    } else {
        UNROLL
        for (int k = 0; k < PER_LANE; k++)
            if (LANE * PER_LANE + k < count)
                to[LANE * PER_LANE + k] = keys[k];
    }
}

// `from` is what findRowSpace() gave.
FUNCTION void sortChunk(const int* from, int* to, int count, int* rowBuffer) {
    if (!warpAny(count > 32))
        sortInRegisters<0>(from, to, count, rowBuffer);
    else if (!warpAny(count > 64))
        sortInRegisters<1>(from, to, count, rowBuffer);
    else if (!warpAny(count > 128))
        sortInRegisters<2>(from, to, count, rowBuffer);
    else if (!warpAny(count > 256))
        sortInRegisters<3>(from, to, count, rowBuffer);
    else
        sortInRegisters<4>(from, to, count, rowBuffer);
}
