#pragma once

#include "simd/Loops.h"

namespace DensityPlugin {

/** A row in the Window of its tile. */
struct CandidateRow {
    float x[3];
    int key;
    /** Columns of a lower rank are left out. */
    int lowestRank;
};

/** The sources that may be in range of one particle. Both arrays are padded. */
struct Candidates {
    int* atoms;
    /** Their squared distances, in the lengths of a Window. */
    float* squares;
    int count;
};

/** Equal bins in the lengths of a Window. */
struct FloatBins {
    int count;
    float perLength;
    /** A distance within this part of a bin from an edge may lie on either side. */
    float tolerance;
};

struct StatisticsLoops : Loops {
    /** Writes the labels and squared distances of the columns that are below a limit, and not of the row's key. */
    void (*findCandidates)(const Columns& columns, const CandidateRow& row, float limit, Candidates& found);
    /**
     * Counts the candidates whose bins are sure, and leaves only the atoms of the others. The histogram has one more
     * element than there are bins, which means nothing.
     */
    void (*binCandidates)(Candidates& candidates, const FloatBins& bins, int64_t* histogram);
};

} // namespace DensityPlugin
