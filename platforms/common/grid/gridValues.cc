// Writes the rows of a piece of a grid, whose points were summed one by one, into its map. A thread owns a row.

#include "rowValue.cc"

KERNEL void writeGridValues(ROW_PARAMETERS, double scale, double offset, GLOBAL OUTPUT_TYPE* RESTRICT values,
                            mm_long firstValue) {
    FOR_EACH_ROW(row) {
        const RowValue r = findRowValue(ROW_ARGUMENTS, row);
        if (row < numRows)
            values[firstValue + row] = (OUTPUT_TYPE)(offset + scale * r.value);
    }
}
