// What every kernel builds on.
//
// A warp is LANES threads that work on one item together and can exchange registers. Scalar is the type of the inner
// loops: float, or double if WIDE is defined.

#include "warp.cc"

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

#ifdef WIDE
typedef double Scalar;
#else
typedef float Scalar;
#endif
