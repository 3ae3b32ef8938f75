#pragma once

#include "AtomRows.h"
#include <vector>

namespace DensityPlugin {

/** Where the frames of an XTC file are. It does not keep the file open. */
class XtcFile {
public:
    /** Goes through the headers of an open file. */
    explicit XtcFile(int file);

    int getNumAtoms() const { return numAtoms; }
    /** The whole frames. */
    int64_t getNumFrames() const { return static_cast<int64_t>(offsets.size()) - 1; }
    /** Whether a part of another frame follows them. */
    bool isCut() const { return hasCutFrame; }
    /** Whether something that is no frame of these atoms does. */
    bool isDamaged() const { return hasDamagedFrame; }
    /** Gives away each frame's time in ps. */
    std::vector<float> takeTimes() { return std::move(times); }

    /**
     * Decodes these frames, no further than the last atom that is wanted. Safe across threads.
     *
     * Positions are rounded to floats in Å, as MDAnalysis has them, and then divided by 10 * `perNm`. Boxes are 9
     * numbers each, in the file's unit. Returns the place among `frames` of the first that is damaged, or -1.
     */
    int64_t read(int file, const int64_t* frames, int64_t count, const AtomRows& rows, double perNm, double* positions,
                 double* boxes) const;

private:
    bool readFrame(int file, int64_t frame, const AtomRows& rows, double perNm, double* positions, double* box) const;

    int numAtoms = 0;
    bool hasCutFrame = false, hasDamagedFrame = false;
    /** The start of each frame, and the end of the last. */
    std::vector<int64_t> offsets = {0};
    std::vector<float> times;
};

} // namespace DensityPlugin
