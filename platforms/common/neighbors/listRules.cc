// Which pairs a list holds, as NeighborSettings and PairJudge define it.

#include "points.cc"

#include "lists.inc"

// Without types, numTypes is 0 and `thresholds` has only that of the cutoff.
#define RULE_PARAMETERS                                                                                                \
    GLOBAL const int *RESTRICT groups, GLOBAL const char *RESTRICT inBothSets, GLOBAL const int *RESTRICT types,       \
        int numTypes, GLOBAL const double *RESTRICT thresholds, double cutoff
#define RULE_ARGUMENTS groups, inBothSets, types, numTypes, thresholds, cutoff

// The squared distance below which source j is in the row of particle i. It is 0 for a pair that is left out.
FUNCTION double findThreshold(RULE_PARAMETERS, int i, int j) {
#ifdef HAS_GROUPS
    if (groups[i] == groups[j])
        return 0;
#endif
#ifdef HALF_LIST
    if (j < i && inBothSets[i] && inBothSets[j])
        return 0;
#endif
    return thresholds[numTypes > 0 ? (mm_long)types[i] * numTypes + types[j] : 0];
}

// The order of shifts in a row.
FUNCTION bool precedes(Position a, Position b) {
    return a.x != b.x ? a.x < b.x : a.y != b.y ? a.y < b.y : a.z < b.z;
}

// Whether an atom lists this image of itself.
FUNCTION bool isOwnImageListed(Position shift) {
    const Position zero = makePosition(0, 0, 0);
#ifdef HALF_LIST
    return precedes(zero, shift);
#else
    return precedes(zero, shift) || precedes(shift, zero);
#endif
}
