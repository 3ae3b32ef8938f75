// Passes each row's value through the energy function.

#include "rowValue.cc"

#include "forceSums.cc"

KERNEL void findWeights(ROW_PARAMETERS, GLOBAL const real* RESTRICT globals, GLOBAL const double* RESTRICT parameters,
                        int numAtoms, GLOBAL Storage* RESTRICT weights, GLOBAL double* RESTRICT energies,
                        GLOBAL mm_ulong* RESTRICT forceSums) {
    FOR_EACH_ROW(row) {
        const RowValue r = findRowValue(ROW_ARGUMENTS, row);
        if (row >= numRows)
            continue;
        const int atom = r.atom;
        const double rho = r.value;
        const bool isSound = r.badAtom == NO_ATOM;
        double weight;
        // This sets `weight`, and the row's energy and its derivatives in `energies`.
        COMPUTE_BIAS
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
            markBadForce(forceSums, isSound ? atom : r.badAtom);
    }
}
