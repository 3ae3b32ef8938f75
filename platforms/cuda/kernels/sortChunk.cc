// Sorts up to 1,024 integers in global memory with one warp, by a bitonic network in registers.
//
// Lane l holds the elements l * PER_LANE and following, so that the many steps between near elements need no shuffle.
// The result passes through shared memory, to be written in whole cache lines.

#define SORT_CHUNK 1024
#define SORT_SCRATCH (SORT_CHUNK + LANES)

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
    int others[PER_LANE];
    UNROLL
    for (int k = 0; k < PER_LANE; k++)
        others[k] = teamSwap(keys[k ^ keyMask], laneMask);
    UNROLL
    for (int k = 0; k < PER_LANE; k++)
        keys[k] = isFirst ? min(keys[k], others[k]) : max(keys[k], others[k]);
}

template <int LOG_PER_LANE>
FUNCTION void sortInRegisters(int* data, int count, int* scratch) {
    constexpr int PER_LANE = 1 << LOG_PER_LANE;
    constexpr int LOG_LANES = 5;
    int keys[PER_LANE];
    UNROLL
    for (int k = 0; k < PER_LANE; k++)
        keys[k] = k * LANES + LANE < count ? data[k * LANES + LANE] : LARGEST_INT;

    // Each level merges sorted runs in pairs: it mirrors one against the other, then halves the stride.
    UNROLL
    for (int level = 1; level <= LOG_PER_LANE + LOG_LANES; level++) {
        if (level <= LOG_PER_LANE)
            orderWithinLane(keys, (1 << level) - 1);
        else
            orderAcrossLanes(keys, (1 << (level - LOG_PER_LANE)) - 1, PER_LANE - 1);
        UNROLL
        for (int stride = level - 2; stride >= 0; stride--) {
            if (stride < LOG_PER_LANE)
                orderWithinLane(keys, 1 << stride);
            else
                orderAcrossLanes(keys, 1 << (stride - LOG_PER_LANE), 0);
        }
    }

    // One word of padding for every 32 keeps both directions free of bank conflicts.
    SYNC_TEAM;
    UNROLL
    for (int k = 0; k < PER_LANE; k++)
        scratch[LANE * PER_LANE + k + LANE * PER_LANE / LANES] = keys[k];
    SYNC_TEAM;
    UNROLL
    for (int k = 0; k < PER_LANE; k++)
        if (k * LANES + LANE < count)
            data[k * LANES + LANE] = scratch[k * (LANES + 1) + LANE];
}

FUNCTION void sortChunk(int* keys, int count, int* scratch) {
    if (count <= 32)
        sortInRegisters<0>(keys, count, scratch);
    else if (count <= 64)
        sortInRegisters<1>(keys, count, scratch);
    else if (count <= 128)
        sortInRegisters<2>(keys, count, scratch);
    else if (count <= 256)
        sortInRegisters<3>(keys, count, scratch);
    else if (count <= 512)
        sortInRegisters<4>(keys, count, scratch);
    else
        sortInRegisters<5>(keys, count, scratch);
}
