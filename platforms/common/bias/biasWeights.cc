// Passes each row's value through the energy function. `energies` has an array for that, then one for each derivative.

#include "rowValue.cc"

#include "forceSums.cc"
#include "routine.cc"

KERNEL void findWeights(ROW_PARAMETERS, OPERAND_PARAMETERS, GLOBAL Storage* RESTRICT weights,
                        GLOBAL double* RESTRICT energies, GLOBAL mm_ulong* RESTRICT forceSums) {
    typedef double Real;
    FOR_EACH_ROW(row) {
        const RowValue r = findRowValue(ROW_ARGUMENTS, row);
        if (row >= numRows)
            continue;
        const int atom = r.atom;
        const double rho = r.value;
        const bool isSound = r.badAtom == NO_ATOM;
        const double* input = &rho;
        double outputs[NUM_OUTPUTS];
        COMPUTE_OUTPUTS
        energies[row] = outputs[0];
        for (int k = 2; k < NUM_OUTPUTS; k++)
            energies[(k - 1) * (mm_long)numRows + row] = outputs[k];
        double weight = outputs[1];
        // A particle with no neighbor pulls on nothing, even if the energy function has no slope at 0.
#ifdef IS_LOGARITHM
        const bool isLone = numPartners[r.particle] == 0;
#else
        const bool isLone = rho == 0;
#endif
        if (isLone && !isFinite(weight))
            weight = 0;
#ifdef IS_UNION
        weight *= 1 - rho;
#endif
        weights[atom] = (Storage)(weight * weightUnit);
        if (!isSound || !isFinite(rho))
            energies[row] = NOT_A_NUMBER;
        if (!isSound || !isFinite(rho) || !isFinite(weight))
            markCause(forceSums, isSound ? atom : r.badAtom);
    }
}
