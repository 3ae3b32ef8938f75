#pragma once

#include "AtomRows.h"
#include "Joiner.h"
#include "geometry/Assembly.h"

namespace DensityPlugin {

/** The first frame of a stack that is refused, with the atom that is not finite or else the link that is split. */
struct FrameFault {
    int64_t frame = -1;
    int atom = -1, link = -1;
    double length = 0;
    bool isRing = false;
};

/** The first atom with a NaN or infinite coordinate, or -1. */
int findNonFinite(const Vec3* positions, int64_t count);

/** Prepares frames for an analysis: checks them, makes their molecules whole, assembles those, and chooses atoms. */
class Extractor {
public:
    /** `ends` and `limits` are a Joiner's, and `labels` an Assembly's. Each may be empty. */
    Extractor(int numAtoms, const std::vector<int>& ends, const std::vector<double>& limits,
              const std::vector<int>& labels)
        : numAtoms(numAtoms), joiner(numAtoms, ends, limits), assembly(labels) {}

    /** Changes the frames in place, and copies the `chosen` atoms to `out`. A box of NaN is none. */
    FrameFault apply(Vec3* positions, const Box* boxes, int64_t numFrames, const AtomRows& chosen, double* out) const;

private:
    int numAtoms;
    Joiner joiner;
    Assembly assembly;
};

} // namespace DensityPlugin
