#pragma once

// Positions that a file holds as plain arrays of floats or doubles, as DCD, TRR and NetCDF files do.

#include "AtomRows.h"

namespace DensityPlugin {

struct ArrayLayout {
    /** 4 or 8. */
    int numberBytes = 4;
    bool isBigEndian = false;
    /** From an atom's x to its y: `numberBytes`, or more if each axis has an array of its own. */
    int64_t axisBytes = 4;
    /** How many of the file's units of length make a nm. */
    double perNm = 1;
};

/**
 * Reads some atoms of the arrays that start at these offsets into `out`, in nm. NetCDF's mark of a value that was never
 * written becomes NaN. Returns the first array that the file does not have, or -1.
 */
int64_t readPositions(int file, const int64_t* offsets, int64_t numFrames, const ArrayLayout& layout,
                      const AtomRows& rows, double* out);
/** Reads `size` bytes from each offset. Returns the first that the file does not have, or -1. */
int64_t readRecords(int file, const int64_t* offsets, int64_t count, int64_t size, uint8_t* out);

} // namespace DensityPlugin
