#pragma once

#include "simd/Loops.h"

namespace DensityPlugin {

/** One row of a TileScan. */
struct ListRow {
    float x[3];
    int key;
    /** Columns of a lower rank are left out. */
    int lowestRank;
};

struct ListedRow {
    int length;
    /** The least by which the squared distance of an entry falls short of the limit. */
    float slack;
};

struct ScanLoops : Loops {
    /**
     * Copies the columns within a Reach, as seen from its centre, with their keys, labels, ranks and squares. If there
     * are `extras`, each column's squared distances count for so much less, here and in listNeighbors.
     */
    void (*narrowColumns)(const Columns& all, const Reach& reach, const float* extras, Columns& result);
    /** Writes the label of each narrowed column whose squared distance is below the limit. */
    ListedRow (*listNeighbors)(const Columns& columns, const ListRow& row, float limit, int* found);
    /** Writes the places of some padded numbers in ascending order of those, and equals in theirs. It is quadratic. */
    void (*orderNumbers)(const double* numbers, int count, int* order);
};

} // namespace DensityPlugin
