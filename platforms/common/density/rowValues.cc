// The last step of a density, in double: it adds up each row's partial sums, and hands the value on. A row whose sum
// cannot be trusted is computed again from the exact positions, by its whole warp.
//
// The value goes to an array (TO_VALUES), into the running averages (TO_AVERAGES), or through the energy function
// (TO_BIAS). Storage is the Scalar of the kernels before this one.

#define WIDE
#include "points.cc"

#include "forceSums.cc"
#include "measure.cc"

#define HALF_LN_2 0.34657359027997264
// If the geometric mean of a row's distances is below this part of Layout.size, its Points were too coarse.
#define SMALLEST_MEAN_DISTANCE (1.0 / 256)

#define ROW_PARAMETERS                                                                                                 \
    GLOBAL const Position *RESTRICT positions, int numPositions, GLOBAL const Geometry *RESTRICT geometries,           \
        int geometryStride, GLOBAL const int *RESTRICT atoms, GLOBAL const int *RESTRICT groups, int numRows,          \
        int firstSource, int numSources, int numFrames, GLOBAL const Layout *RESTRICT layouts

#if defined(TO_VALUES)
#define DESTINATION_PARAMETERS GLOBAL double *RESTRICT values, mm_long firstValue
#elif defined(TO_AVERAGES)
typedef struct {
    double origin, sum, sumOfSquares, movingAverage;
} SampleSums;
#define DESTINATION_PARAMETERS                                                                                         \
    GLOBAL SampleSums *RESTRICT sampleSums, GLOBAL int *RESTRICT badAtom, double alpha, double beta, int isFirst
#else
#define DESTINATION_PARAMETERS                                                                                         \
    GLOBAL const real *RESTRICT globals, GLOBAL const double *RESTRICT parameters, GLOBAL Storage *RESTRICT weights,   \
        GLOBAL double *RESTRICT energies, GLOBAL mm_ulong *RESTRICT forceSums
#endif

FUNCTION bool isFinite(double x) {
    return fabs(x) < INFINITE;
}

// `partialSums` holds numChunks doubles for each row, or with numChunks = 0 the fixed-point sums of
// symmetricProduct.cc.
KERNEL void finishRows(ROW_PARAMETERS, GLOBAL const double* RESTRICT partialSums, int numChunks,
                       GLOBAL const int* RESTRICT numPartners, GLOBAL const Storage* RESTRICT sharpnesses,
                       MeasureConstants constants, double logLengthUnit, DESTINATION_PARAMETERS) {
    const int numItems = numFrames * numRows;
    for (int item = GLOBAL_ID; item - LANE < numItems; item += GLOBAL_SIZE) {
        const int frame = min(item, numItems - 1) / numRows;
        const int row = min(item, numItems - 1) % numRows;
        const int atom = atoms[row];
        GLOBAL const Layout* layout = layouts + frame;

        double value = 0;
#pragma unroll 8
        for (int chunk = 0; chunk < numChunks; chunk++)
            value = COMBINE_TERMS(value, partialSums[((mm_long)frame * numChunks + chunk) * numRows + row]);
#ifdef IS_PRODUCT
        if (numChunks == 0) {
            GLOBAL const mm_long* fixedSums = (GLOBAL const mm_long*)partialSums;
            value = fixedSums[numRows + row] == 0 ? fixedSums[row] * (1.0 / LOG_SUM_SCALE) : NOT_A_NUMBER;
        }
        value *= HALF_LN_2;
        if (value < numPartners[row] * (double)log((float)(SMALLEST_MEAN_DISTANCE * layout->size / layout->unit)))
            value = NOT_A_NUMBER;
        value += numPartners[row] * log(layout->unit);
#endif

        const bool isSound = layout->badAtom == NO_ATOM;
        for (unsigned int pending = warpBallot(item < numItems && isSound && !isFinite(value)); pending != 0;
             pending &= pending - 1) {
            const int lane = lowestBit(pending);
            const int i = warpShuffle(atom, lane);
            const int itsFrame = warpShuffle(frame, lane);
            GLOBAL const Position* x = positions + (mm_long)itsFrame * numPositions;
            double sum = 0;
            for (int source = LANE; source < numSources; source += LANES) {
                const int j = atoms[firstSource + source];
                const Position v = nearestImage(minus(x[j], x[i]), geometries + itsFrame * geometryStride);
                bool counts = getKey(i, groups) != getKey(j, groups);
#ifdef IS_CUSTOM
                counts = counts && inner(v, v) < constants.threshold;
#endif
                if (counts)
                    sum = COMBINE_TERMS(sum, measureTerm(inner(v, v), SHARPNESS_OF(j), constants));
            }
            REDUCE_OVER_WARP(sum, COMBINE_TERMS);
            sum = warpShuffle(sum, 0);
            if (LANE == lane)
                value = sum;
        }
#ifdef IS_PRODUCT
        value -= numPartners[row] * logLengthUnit;
#endif
        if (item >= numItems)
            continue;

#if defined(TO_VALUES)
        values[firstValue + item] = value;
#elif defined(TO_AVERAGES)
        SampleSums s = {isFinite(value) ? value : 0, 0, 0, value};
        if (!isFirst) {
            s = sampleSums[row];
            s.movingAverage = alpha * value + beta * s.movingAverage;
        }
        s.sum += value - s.origin;
        s.sumOfSquares += (value - s.origin) * (value - s.origin);
        sampleSums[row] = s;
        if (row == 0 && (isFirst || badAtom[0] == NO_ATOM))
            badAtom[0] = layout->badAtom;
#else
        const double rho = value;
        double weight;
        // This sets `weight`, and the row's energy and its derivatives in `energies`.
        COMPUTE_BIAS
#ifdef IS_GAUSSIAN
        weight *= 1 - rho;
#endif
        weights[atom] = (Storage)weight;
        if (!isSound || !isFinite(rho))
            energies[row] = NOT_A_NUMBER;
        if (!isSound || !isFinite(rho) || !isFinite(weight))
            markBadForce(forceSums, isSound ? atom : layout->badAtom);
#endif
    }
}
