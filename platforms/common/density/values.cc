// Writes each row's value to an array.

#include "rowValue.cc"

// The batch's rows start at firstValue, unless resultRows gives the place of each particle.
KERNEL void writeValues(ROW_PARAMETERS, GLOBAL double* RESTRICT values, mm_long firstValue, int hasResultRows,
                        GLOBAL const int* RESTRICT resultRows) {
    FOR_EACH_ROW(row) {
        const RowValue r = findRowValue(ROW_ARGUMENTS, row);
        if (row < numRows)
            values[hasResultRows ? resultRows[r.particle] : firstValue + row] = r.value;
    }
}
