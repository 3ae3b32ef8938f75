// What every kernel builds on.
//
// A team is LANES threads that work on one item together and can exchange registers. Scalar is the type of the inner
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
#define TEAM_ID ((int)(GLOBAL_ID / LANES))
#define NUM_TEAMS ((int)(GLOBAL_SIZE / LANES))
// Whether a condition holds in any lane. A branch on it also tells the compiler that the team stays together.
#define teamAny(condition) (teamBallot(condition) != 0)
#define FOR_EACH_ITEM(item, count) for (int item = GLOBAL_ID; item < (count); item += GLOBAL_SIZE)
#define FOR_EACH_TEAM_ITEM(item, count) for (int item = TEAM_ID; item < (count); item += NUM_TEAMS)

// Combines a variable over each `count` adjacent lanes, in a fixed order. The first of them has the result.
#define REDUCE_OVER_LANES(variable, combine, count)                                                                    \
    for (int mask = (count) / 2; mask > 0; mask /= 2)                                                                  \
    variable = combine(variable, teamSwap(variable, mask))
#define REDUCE_OVER_TEAM(variable, combine) REDUCE_OVER_LANES(variable, combine, LANES)
#define ADD(a, b) ((a) + (b))

#ifdef WIDE
typedef double Scalar;
#else
typedef float Scalar;
#endif
