// Copies some atoms of a live Context into one row of a block. A thread takes one of OpenMM's slots.

#include "livePositions.cc"

KERNEL void addSample(LIVE_PARAMETERS, GLOBAL const int* RESTRICT placeOfAtom, int firstSlot, int endSlot,
                      GLOBAL Position* RESTRICT block, mm_long firstPosition) {
    for (int slot = firstSlot + GLOBAL_ID; slot < endSlot; slot += GLOBAL_SIZE) {
        const int place = placeOfAtom[atomOfSlot[slot]];
        if (place >= 0)
            block[firstPosition + place] = readLivePosition(slot, posq, corrections, cellOffsets, offsetSize, a, b, c);
    }
}
