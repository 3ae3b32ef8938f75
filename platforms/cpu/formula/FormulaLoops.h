#pragma once

// A Routine on vectors of doubles. Each operation runs over a block of pairs or atoms, which spreads the cost of
// interpreting it. Double, and not float, lets a user's formula cancel digits and leave the range of a float.

#include "formula/Operations.h"
#include "simd/Loops.h"

namespace DensityPlugin {

/** Where a thread's workspace has a number for each entry of a block. */
struct Operand {
    int offset;
    /** 0 if all entries have the same number, of which there is one vector. Otherwise 1. */
    int step;
    /** 1 if it has all the entries that are waiting, and 0 if only those of the block. */
    int isWhole;
};

/** An operation, or with `output` the handing on of its one argument. */
struct VectorLine {
    Op op;
    int index, output;
    double number;
    Operand result, arguments[MOST_ARGUMENTS];
};

/** The entries that one row has among those that are waiting. They start at a whole vector. */
struct Segment {
    int begin, end;
    int atom;
    /** The row's sums. */
    double* sums;
};

/** The entries that are waiting: pairs, or for a step without pairs atoms. */
struct Entries {
    /** The components of the separations, and their squares. */
    double *vectors[3], *squares;
    /** The column of each pair, or each atom. */
    int64_t* atoms;
    int count;
};

/** What a step reads and writes. Arrays are by atom, except for the tables. */
struct VectorStep {
    const VectorLine* lines;
    int numLines, blockSize;
    const double *positions, *perAtom, *inputs, *tables;
    int64_t numAtoms;
    double* records;
    int numSlots, firstSlot;
    const PlainLattice* lattice;
};

/** The images of the columns near a tile. */
struct DoubleColumns {
    double* x[3];
    int64_t *keys, *atoms;
    int count;
};

/** Which pairs to keep, by their squared distances, and what to keep of them besides those. */
struct PairFilter {
    /** Below `closest`, and within `doubt` of the threshold, the columns' coordinates are not accurate enough. */
    double threshold, doubt, closest;
    /** If this is not null, the columns are not yet the nearest images. */
    const PlainLattice* lattice;
    bool keepsVectors, keepsAtoms;
};

struct FormulaLoops : Loops {
    /** Appends a row's pairs, and returns whether none was in doubt. */
    bool (*addPairs)(const DoubleColumns& columns, const double* row, int key, const PairFilter& filter,
                     Entries& entries);
    /** Adds the outputs to the segments' sums. Without segments it writes them to the atoms' records. */
    void (*run)(const VectorStep& step, const Entries& entries, const Segment* segments, double* workspace);
    /** The doubles in a vector. */
    int width;
};

} // namespace DensityPlugin
