// What every kernel builds on.
//
// A warp is LANES threads that work on one item together and can exchange registers. Scalar is the type of the inner
// loops: float, or double if WIDE is defined.

#include "warp.cc"

#include "geometry.inc"
#include "shared.inc"

#define FUNCTION DEVICE static inline
#define FORMULA FUNCTION
#define UNROLL _Pragma("unroll")
#define LARGEST_INT 2147483647
#define NOT_A_NUMBER bitsToFloat(0x7fc00000)
#define INFINITE bitsToFloat(0x7f800000)

#define LANE ((int)(LOCAL_ID % LANES))
#define WARP_ID ((int)(GLOBAL_ID / LANES))
#define NUM_WARPS ((int)(GLOBAL_SIZE / LANES))
// Whether a condition holds in any lane. A branch on it also tells the compiler that the warp stays together.
#define warpAny(condition) (warpBallot(condition) != 0)
#define FOR_EACH_ITEM(item, count) for (int item = GLOBAL_ID; item < (count); item += GLOBAL_SIZE)
#define FOR_EACH_WARP_ITEM(item, count) for (int item = WARP_ID; item < (count); item += NUM_WARPS)

// Combines a variable over each `count` adjacent lanes, in a fixed order. The first of them has the result.
#define REDUCE_OVER_LANES(variable, combine, count)                                                                    \
    for (int mask = (count) / 2; mask > 0; mask /= 2)                                                                  \
    variable = combine(variable, warpShuffleXor(variable, mask))
#define REDUCE_OVER_WARP(variable, combine) REDUCE_OVER_LANES(variable, combine, LANES)
#define ADD(a, b) ((a) + (b))

// For numbers that are not NaN, for which fmin and fmax in double take twice the instructions.
FUNCTION double lesser(double a, double b) {
    return a < b ? a : b;
}

FUNCTION double greater(double a, double b) {
    return a > b ? a : b;
}

#ifdef WIDE
typedef double Scalar;
#else
typedef float Scalar;
#endif

// Finds the last of `count` table entries whose number is at most `item`. The numbers ascend from 0, lie `stride`
// apart, and have the number of items at their end.
FUNCTION int findEntry(GLOBAL const int* RESTRICT numbers, int stride, int count, int item) {
    if (count == 1)
        return 0;
    // This guess is right if all entries have as many items.
    int low = min(count - 1, (int)((item + 0.5f) * count / numbers[(mm_long)count * stride]));
    int high = low + 1;
    if (numbers[(mm_long)low * stride] > item)
        low = 0;
    else if (numbers[(mm_long)high * stride] <= item)
        high = count;
    while (high - low > 1) {
        const int middle = low + (high - low) / 2;
        if (numbers[(mm_long)middle * stride] <= item)
            low = middle;
        else
            high = middle;
    }
    return low;
}

// The system that has an item, given a table of spans and its member that holds each system's first item.
#define FIND_SYSTEM(table, member, numSystems, item)                                                                   \
    findEntry(&(table)->member, sizeof(*(table)) / sizeof(int), numSystems, item)
