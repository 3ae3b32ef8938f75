// Writes each row's value to an array.

#include "rowValue.cc"

// The batch's rows start at firstValue, unless resultRows gives the place of each particle. If the measure
// `refusesBadValues`, each system's entry of `faults` names one.
KERNEL void writeValues(ROW_PARAMETERS, GLOBAL double* RESTRICT values, mm_long firstValue, int hasResultRows,
                        GLOBAL const int* RESTRICT resultRows, int refusesBadValues, GLOBAL int* RESTRICT faults) {
    FOR_EACH_ROW(row) {
        const RowValue r = findRowValue(ROW_ARGUMENTS, row);
        if (row >= numRows)
            continue;
        values[hasResultRows ? resultRows[r.particle] : firstValue + row] = r.value;
        if (refusesBadValues && !isFinite(r.value) && r.badAtom == NO_ATOM)
            faults[r.system] = BAD_VALUE - r.atom;
    }
}
