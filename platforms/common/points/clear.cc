// Sets two arrays to zero. gather.cc does that on its way, unless the positions were gathered earlier.

#include "base.cc"

KERNEL void clearArrays(GLOBAL int* RESTRICT first, mm_long numFirst, GLOBAL int* RESTRICT second, mm_long numSecond) {
    for (mm_long k = GLOBAL_ID; k < numFirst; k += GLOBAL_SIZE)
        first[k] = 0;
    for (mm_long k = GLOBAL_ID; k < numSecond; k += GLOBAL_SIZE)
        second[k] = 0;
}
