// A function of the sum of the particles' energies. Each block makes that sum for itself, in a fixed order, and then a
// thread multiplies a row's weight and derivatives by the function's slope.

#include "forceSums.cc"
#include "routine.cc"

// Every thread of the block must call this. It adds every `stride`-th block of the numbers, from block `first` on.
FUNCTION double addUp(GLOBAL const double* numbers, int count, int first, int stride, LOCAL_ARG double* warpSums) {
    double sum = 0;
    for (int k = first * BLOCK + LOCAL_ID; k < count; k += stride * BLOCK)
        sum += numbers[k];
    REDUCE_OVER_WARP(sum, ADD);
    SYNC_THREADS;
    if (LANE == 0)
        warpSums[LOCAL_ID / LANES] = sum;
    SYNC_THREADS;
    sum = 0;
    for (int warp = 0; warp < BLOCK / LANES; warp++)
        sum += warpSums[warp];
    return sum;
}

// Many energies are first added in parts.
KERNEL void addParts(GLOBAL const double* RESTRICT energies, int numRows, int numParts, GLOBAL double* RESTRICT parts) {
    LOCAL double warpSums[BLOCK / LANES];
    for (int part = GROUP_ID; part < numParts; part += NUM_GROUPS) {
        const double sum = addUp(energies, numRows, part, numParts, warpSums);
        if (LOCAL_ID == 0)
            parts[part] = sum;
    }
}

// `addends` are those parts, or the first array of `energies`, which this does not change.
KERNEL void applyTotal(GLOBAL const double* addends, int numAddends, OPERAND_PARAMETERS,
                       GLOBAL const int* RESTRICT atoms, int numRows, GLOBAL Scalar* RESTRICT weights,
                       GLOBAL double* energies, GLOBAL double* RESTRICT energy, GLOBAL mm_ulong* RESTRICT forceSums) {
    typedef double Real;
    LOCAL double warpSums[BLOCK / LANES];
    const double total = addUp(addends, numAddends, 0, 1, warpSums);
    const double* input = &total;
    double outputs[NUM_OUTPUTS];
    COMPUTE_OUTPUTS
    if (GLOBAL_ID == 0) {
        energy[0] = outputs[0];
        for (int k = 2; k < NUM_OUTPUTS; k++)
            energy[k - 1] = outputs[k];
    }
    FOR_EACH_ITEM (row, numRows) {
        const Scalar weight = (Scalar)(weights[atoms[row]] * outputs[1]);
        weights[atoms[row]] = weight;
        if (!(fabs(weight) < INFINITE))
            markBadForce(forceSums, atoms[row]);
        for (int k = 2; k < NUM_OUTPUTS; k++) {
            GLOBAL double* derivative = energies + ((k - 1) * (mm_long)numRows + row);
            *derivative = *derivative == 0 ? 0 : *derivative * outputs[1];
        }
    }
}
