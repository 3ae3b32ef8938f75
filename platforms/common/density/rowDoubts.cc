// Two ways in which a sum can miss the bounds of docs/limits.md although each pair looked sound. rowValue.cc
// includes this, and computes such rows again from the exact positions.

// A distance's rounding error, relative to Layout.size and to a float coordinate.
#define POINT_ERROR 2e-10
#define FLOAT_ERROR 3e-8
// Half of the bound on a product's error for each source. In double precision both that bound and the rounding of
// Points are about a million times smaller, so the same test serves.
#define ALLOWED_ERROR 2.5e-7
// Up to this Layout.size in nm, or this many times the distance between consecutive atoms, Points resolve a molecule.
#define LARGEST_SAFE_SIZE 64
#define LARGEST_SAFE_RATIO 512
#define ADJACENT_SAMPLES 16
#define SCATTERED_SAMPLES 48

// The squared distance from a row's atom to the source that precedes its place among them, or 0 if there is none.
FUNCTION double findSquareToNext(GLOBAL const Position* x, GLOBAL const int* sources, int numSources, int atom,
                                 int place) {
    const Position v = minus(x[numSources < 2 ? atom : sources[place > 0 ? place - 1 : 1]], x[atom]);
    return inner(v, v);
}

// Whether a system's Points are too coarse for a row's sum of logarithms. That happens in groups of atoms that lie far
// apart. Each logarithm is off by the rounding over its distance, so this estimates the mean of 1 / r: from the sources
// next to the row in their order, which are often its own group, and from some that are scattered over all.
FUNCTION bool isTooCoarse(GLOBAL const Position* x, GLOBAL const Geometry* geometry, GLOBAL const int* sources,
                          int numSources, int atom, int place, double squareToNext, double size,
                          bool hasFloatCoordinates) {
    if (numSources < 2 ||
        (size <= LARGEST_SAFE_SIZE && squareToNext * (LARGEST_SAFE_RATIO * LARGEST_SAFE_RATIO) > size * size))
        return false;
    const int numAdjacent = min(numSources, ADJACENT_SAMPLES);
    const int numOthers = numSources - numAdjacent;
    const int numScattered = min(numOthers, SCATTERED_SAMPLES);
    const int first = max(0, min(place - numAdjacent / 2, numOthers));
    double sum = 0;
    double spread = 0; // of consecutive atoms, to which a strip's float coordinates are relative
    for (int k = -numAdjacent; k < numScattered; k++) {
        // Steps of the golden ratio fall in with no regular order.
        const int other = numScattered == numOthers ? k : (int)multiplyHigh(k * 2654435769u, numOthers);
        const int index = k < 0 ? first + numAdjacent + k : other < first ? other : other + numAdjacent;
        const Position v = nearestImage(minus(x[sources[index]], x[atom]), geometry);
        const double r = sqrt(inner(v, v));
        if (r > 0)
            sum += (k < 0 ? 1 : (double)numOthers / numScattered) / r;
        if (k < 0 && hasFloatCoordinates)
            spread = fmax(spread, r);
    }
    return (POINT_ERROR * size + FLOAT_ERROR * spread) * sum > ALLOWED_ERROR * numSources;
}

// Whether any row of a system reaches a size, by the whole warp. If none does, all are far tails or differences near
// the cutoff, and the bound, which is relative to the largest, is too tight for float.
FUNCTION bool hasPeak(GLOBAL const double* partialSums, SumSpan sums, int numRows, double leastPeak) {
    // Rows that follow each other are alike, so each lane looks at a part of its own.
    const int length = (numRows + LANES - 1) / LANES;
    for (int k = 0; k < length; k++) {
        const int row = min(LANE * length + k, numRows - 1);
        double value = 0;
        for (int chunk = 0; chunk < sums.numChunks; chunk++)
            value = COMBINE_TERMS(value, partialSums[sums.first + (mm_long)chunk * numRows + row]);
        if (warpAny(fabs(value) >= leastPeak))
            return true;
    }
    return false;
}
