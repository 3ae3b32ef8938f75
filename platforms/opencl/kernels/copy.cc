// OpenMM's OpenCL arrays can only be downloaded or copied whole. This moves a part of one.

#include "base.cc"

KERNEL void copyBytes(GLOBAL const uchar* RESTRICT from, mm_long fromOffset, GLOBAL uchar* RESTRICT to,
                      mm_long toOffset, mm_long count) {
    const mm_long share = (count + GLOBAL_SIZE - 1) / GLOBAL_SIZE;
    const mm_long end = min(count, (mm_long)(GLOBAL_ID + 1) * share);
    mm_long k = GLOBAL_ID * share;
    for (; k + 16 <= end; k += 16)
        vstore16(vload16(0, from + fromOffset + k), 0, to + toOffset + k);
    for (; k < end; k++)
        to[toOffset + k] = from[fromOffset + k];
}
