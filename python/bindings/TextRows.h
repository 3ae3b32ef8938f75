#pragma once

// Tables of numbers as text, for CSV and OpenDX.

#include "Arguments.h"

namespace DensityPlugin {

/** One column of a table, and the character that follows each of its cells. */
struct TextColumn {
    /**
     * 'i' is int64; 'f' float64, as Python's repr() spells it; 'o' the same, but nothing for NaN; 'g' float32; 'S'
     * bytes of a fixed width, padded with zeros; and 'p' the exponential of a float64, with six digits however large it
     * is.
     */
    char kind;
    ArrayView cells;
    char end;
};

/** A list of dicts with "kind", "cells" and "end". The columns must have one length. */
void convert(PyObject* object, std::vector<TextColumn>& columns);
/** Gives the rows as the array "text" of bytes. */
void formatRows(const std::vector<TextColumn>& columns, Results& results);

} // namespace DensityPlugin
