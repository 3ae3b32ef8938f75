// Adds each row's value to its running averages.

#include "rowValue.cc"

typedef struct {
    double origin, sum, sumOfSquares, movingAverage;
} SampleSums;

// `badAtom` keeps the first atom that was not finite in any sample.
KERNEL void addSample(ROW_PARAMETERS, GLOBAL SampleSums* RESTRICT sampleSums, GLOBAL int* RESTRICT badAtom,
                      double alpha, double beta, int isFirst) {
    FOR_EACH_ROW(row) {
        const RowValue r = findRowValue(ROW_ARGUMENTS, row);
        if (row >= numRows)
            continue;
        SampleSums s = {isFinite(r.value) ? r.value : 0, 0, 0, r.value};
        if (!isFirst) {
            s = sampleSums[row];
            s.movingAverage = alpha * r.value + beta * s.movingAverage;
        }
        s.sum += r.value - s.origin;
        s.sumOfSquares += (r.value - s.origin) * (r.value - s.origin);
        sampleSums[row] = s;
        if (row == 0 && (isFirst || badAtom[0] == NO_ATOM))
            badAtom[0] = r.badAtom;
    }
}
