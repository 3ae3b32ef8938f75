// Adds the biases to OpenMM's buffers. It runs on OpenMM's stream, since some Forces there add without atomic
// operations, and itself adds forces atomically, since PME may still be adding on a stream of its own.
//
// A force with no value cannot be stored there. Within a step its atom's position becomes NaN, as a NaN force would
// have made it. Otherwise the host is waiting, and finds the evaluation's number and the atom in `failure`, followed by
// the same for an atom that is the cause.

#include "doubleGeometry.cc"

#include "forceSums.cc"

// It leaves the sums as zeros, for the next evaluation.
KERNEL void applyForces(GLOBAL mm_long* RESTRICT forceSums, GLOBAL const Geometry* RESTRICT geometry,
                        GLOBAL const int* RESTRICT atomOfSlot, int numAtoms, int paddedNumAtoms,
                        GLOBAL mm_ulong* RESTRICT forces, GLOBAL real4* RESTRICT posq, int isWithinStep, int evaluation,
                        GLOBAL int* RESTRICT failure) {
    FOR_EACH_ITEM (slot, numAtoms) {
        const int atom = atomOfSlot[slot];
        GLOBAL mm_long* stored = forceSums + 4 * (mm_long)atom;
        const mm_long sums[4] = {stored[0], stored[1], stored[2], stored[3]};
        if ((sums[0] | sums[1] | sums[2] | sums[3]) == 0)
            continue;
        stored[0] = stored[1] = stored[2] = stored[3] = 0;
        if (sums[3] > LARGEST_LOAD) {
            failure[0] = evaluation;
            failure[1] = atom;
            if (sums[3] >= LOAD_OF_CAUSE) {
                failure[2] = evaluation;
                failure[3] = atom;
            }
            if (isWithinStep)
                posq[slot].x = NOT_A_NUMBER;
        } else {
            const Position force = combine(geometry->axes, makePosition(sums[0], sums[1], sums[2]));
            ATOMIC_ADD(&forces[slot], (mm_ulong)(mm_long)force.x);
            ATOMIC_ADD(&forces[slot + paddedNumAtoms], (mm_ulong)(mm_long)force.y);
            ATOMIC_ADD(&forces[slot + 2 * paddedNumAtoms], (mm_ulong)(mm_long)force.z);
        }
    }
}

// Adds one of the arrays in `energies` to one column of a buffer that has a row for each thread.
KERNEL void applySum(GLOBAL const double* RESTRICT energies, int array, int numRows, GLOBAL mixed* RESTRICT buffer,
                     int column, int numColumns) {
    double sum = 0;
    FOR_EACH_ITEM (row, numRows)
        sum += energies[(mm_long)array * numRows + row];
    buffer[GLOBAL_ID * numColumns + column] += (mixed)sum;
}
