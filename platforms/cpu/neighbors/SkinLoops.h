#pragma once

#include "runtime/InstructionSets.h"
#include <cstdint>

namespace DensityPlugin {

/** A point or a displacement in units of the cutoff. */
struct SkinPoint {
    float x[3];
    int label;
};

struct FilteredRow {
    int length;
    /** False if a candidate's squared distance is within the doubt of 1. */
    bool isCertain;
};

struct SkinLoops {
    /** Adds to each point the move of the atom that is its label. The result has that label, or else its own place. */
    void (*movePoints)(const SkinPoint* points, int count, const SkinPoint* moves, bool keepsAtoms, SkinPoint* moved);
    /** Writes the label of each candidate that is closer than 1 to the row. Their number is a multiple of `width`. */
    FilteredRow (*filterRow)(const SkinPoint* points, const SkinPoint& row, const uint16_t* candidates, int count,
                             float doubt, int* found);
    int width;
};

} // namespace DensityPlugin
