// The positions of a live Context, as getState gives them. CellOffsets::describeContext() has the arguments.

#include "doubleGeometry.cc"

#define LIVE_PARAMETERS                                                                                                \
    GLOBAL const real4 *RESTRICT posq, GLOBAL const real4 *RESTRICT corrections,                                       \
        GLOBAL const int *RESTRICT atomOfSlot, GLOBAL const int4 *RESTRICT cellOffsets, int offsetSize, Position a,    \
        Position b, Position c

FUNCTION Position readLivePosition(int slot, GLOBAL const real4* RESTRICT posq,
                                   GLOBAL const real4* RESTRICT corrections, GLOBAL const int4* RESTRICT cellOffsets,
                                   int offsetSize, Position a, Position b, Position c) {
    Position p = makePosition(posq[slot].x, posq[slot].y, posq[slot].z);
#ifdef USE_MIXED_PRECISION
    p = plus(p, makePosition(corrections[slot].x, corrections[slot].y, corrections[slot].z));
#endif
    if (offsetSize == 0)
        return p;
    GLOBAL const char4* small = (GLOBAL const char4*)cellOffsets + slot;
    const int4 offset = offsetSize == 1 ? make_int4(small->x, small->y, small->z, 0) : cellOffsets[slot];
    return minus(minus(minus(p, times(a, offset.x)), times(b, offset.y)), times(c, offset.z));
}
