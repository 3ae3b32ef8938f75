// The last step of a density, in double: a thread adds up a row's partial sums. A row whose sum cannot be trusted is
// computed again from the exact positions, by its whole warp. The kernels that include this hand the value on.
//
// Storage is the Scalar of the kernels before this one.

#define WIDE
#include "points.cc"

#include "measure.cc"

#include "rowDoubts.cc"

#define HALF_LN_2 0.34657359027997264
// If the geometric mean of a row's distances is below this part of Layout.size, its Points were too coarse.
#define SMALLEST_MEAN_DISTANCE (1.0 / 256)
// Likewise for float coordinates, and the row's distance from their origin, which may be an atom that has strayed.
#define SMALLEST_MEAN_TO_ORIGIN (1.0 / 6)
// Among this few sources, a row of 0 that may be a term lost in rounding is cheap to compute again.
#define FEW_SOURCES 1024

// A launch takes the rows from firstRow, a multiple of TILE_BLOCK, up to endRow.
#define ROW_PARAMETERS                                                                                                 \
    GLOBAL const Position *RESTRICT positions, GLOBAL const Geometry *RESTRICT geometries, int geometryStride,         \
        GLOBAL const int *RESTRICT atoms, GLOBAL const int *RESTRICT groups, GLOBAL const SystemSpan *RESTRICT spans,  \
        GLOBAL const int *RESTRICT systemOfPoint, int numSystems, int numRows, GLOBAL const Layout *RESTRICT layouts,  \
        GLOBAL const SumSpan *RESTRICT sumSpans, GLOBAL const double *RESTRICT partialSums,                            \
        GLOBAL const int *RESTRICT numPartners, GLOBAL const Storage *RESTRICT coefficients,                           \
        MeasureConstants constants, double logLengthUnit, double weightUnit, double leastPeak, int firstRow,           \
        int endRow

#define ROW_ARGUMENTS                                                                                                  \
    positions, geometries, geometryStride, atoms, groups, spans, systemOfPoint, numSystems, numRows, layouts,          \
        sumSpans, partialSums, numPartners, coefficients, constants, logLengthUnit, weightUnit, leastPeak, firstRow,   \
        endRow

// A whole warp runs the body together, so `row` may lie beyond the last.
#define FOR_EACH_ROW(row) for (int row = firstRow + GLOBAL_ID; row - LANE < endRow; row += GLOBAL_SIZE)

typedef struct {
    double value;
    int particle; // its place in the list of atoms
    int atom;
    int system;
    int badAtom; // of its system
} RowValue;

FUNCTION bool isFinite(double x) {
    return fabs(x) < INFINITE;
}

#ifndef HAS_NO_TERM
#include "imageSums.cc"

#include "exactRows.cc"
#endif

FUNCTION RowValue findRowValue(ROW_PARAMETERS, int batchRow) {
    const int system = numSystems > 1 ? systemOfPoint[min(batchRow, numRows - 1)] : 0;
    const SystemSpan span = spans[system];
    const SumSpan sums = sumSpans[system];
    GLOBAL const Layout* layout = layouts + system;
    const int row = min(batchRow, numRows - 1) - span.firstRow;
    const int particle = span.firstRowAtom + row;
    const int atom = atoms[particle];
    // The checks' positions are read ahead of the sums, so that the waits for memory overlap.
#ifdef IS_LOGARITHM
    GLOBAL const Position* x = positions + span.firstPosition;
    GLOBAL const int* sources = atoms + span.firstSourceAtom;
    const int place = span.numRows == span.numSources ? row : (int)((mm_long)row * span.numSources / span.numRows);
    const double squareToNext = findSquareToNext(x, sources, span.numSources, atom, place);
#endif
#ifdef IS_PRODUCT
    const Position toOrigin = minus(x[atoms[particle - row % STRIP_ROWS]], x[atom]);
    const double originSquare = sums.kind == SUMS_ABOUT_STRIPS ? inner(toOrigin, toOrigin) : 0;
    const int partners = numPartners[particle];
#endif

    double value = 0;
#pragma unroll 8
    for (int chunk = 0; chunk < sums.numChunks; chunk++)
        value = COMBINE_TERMS(value, partialSums[sums.first + (mm_long)chunk * span.numRows + row]);
#ifdef IS_PRODUCT
    if (sums.kind == SUMS_IN_FIXED_POINT || sums.kind == SUMS_ABOUT_STRIPS) {
        GLOBAL const mm_long* fixedSums = (GLOBAL const mm_long*)partialSums + span.firstRow;
        value = fixedSums[numRows + row] == 0 ? fixedSums[row] * (1.0 / LOG_SUM_SCALE) : NOT_A_NUMBER;
    }
    if (sums.kind != SUMS_FINISHED) {
        value *= HALF_LN_2;
        const double perUnit = 1 / layout->unit;
        const float leastMean = fmax((float)(SMALLEST_MEAN_DISTANCE * layout->size * perUnit),
                                     (float)SMALLEST_MEAN_TO_ORIGIN * sqrt((float)(originSquare * perUnit * perUnit)));
        if (value < partners * (double)log(leastMean))
            value = NOT_A_NUMBER;
        value += partners * (log(layout->unit) - logLengthUnit);
    }
#endif

#ifndef HAS_NO_TERM
    const bool isOpen = batchRow < numRows && layout->badAtom == NO_ATOM && sums.kind != SUMS_FINISHED;
    bool isDoubtful = isOpen && !isFinite(value);
#ifdef IS_LOGARITHM
#ifdef FEWEST_FLOAT_TERMS
    isDoubtful = isDoubtful || (isOpen && numPartners[particle] < FEWEST_FLOAT_TERMS);
#endif
    if (isOpen && !isDoubtful)
        isDoubtful = isTooCoarse(x, geometries + system * geometryStride, sources, span.numSources, atom, place,
                                 squareToNext, layout->size, sums.kind == SUMS_ABOUT_STRIPS);
#else
    bool isSmall = isOpen && fabs(value) < leastPeak && (value != 0 || span.numSources <= FEW_SOURCES);
    for (unsigned int pending = warpBallot(isSmall); pending != 0; pending = warpBallot(isSmall)) {
        const int itsSystem = warpShuffle(system, lowestBit(pending));
        const bool isLow = !hasPeak(partialSums, sumSpans[itsSystem], spans[itsSystem].numRows, leastPeak);
        if (isSmall && system == itsSystem) {
            isDoubtful = isLow;
            isSmall = false;
        }
    }
#endif
    for (unsigned int pending = warpBallot(isDoubtful); pending != 0;)
        pending = redoRows(ROW_ARGUMENTS, pending, system, particle, &value);
#endif
    const RowValue result = {value * weightUnit, particle, atom, system, layout->badAtom};
    return result;
}
