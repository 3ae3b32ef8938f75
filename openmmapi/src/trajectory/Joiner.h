#pragma once

#include "openmmdensity/Frames.h"
#include <optional>

namespace DensityPlugin {

/**
 * Makes molecules whole across a periodic box, leaving the first atom of each where it is.
 *
 * Atoms are tied by links. One that spans the box moves all that lies beyond it, in a spanning tree, by box vectors.
 */
class Joiner {
public:
    /** A link that cannot be given a plausible length. */
    struct Split {
        int link;
        double length;
        /** Whether it closes a ring around the box. Otherwise no box vector mends it. */
        bool isRing;
    };

    /** `ends` has two atoms for each link, and `limits` the longest that each may be after a move, in nm. */
    Joiner(int numAtoms, const std::vector<int>& ends, const std::vector<double>& limits);

    /** Moves the atoms of one frame. A box of NaN is none. Safe across threads. */
    std::optional<Split> apply(OpenMM::Vec3* positions, const Box& box) const;

private:
    struct Link {
        int from, to;
    };
    struct Detail {
        int number;
        double limit;
        /** For a link of the tree, the end of the links beyond it, which follow it. */
        size_t end;
    };

    /** Those of the tree in depth-first order, and then those that close rings. */
    std::vector<Link> links;
    std::vector<Detail> details;
    size_t numInTree = 0;
};

} // namespace DensityPlugin
