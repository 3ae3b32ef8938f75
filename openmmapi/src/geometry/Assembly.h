#pragma once

#include "Lattice.h"

namespace DensityPlugin {

/**
 * Puts whole molecules, such as the chains and ligands of a complex, into one periodic image.
 *
 * The largest stays. The others join it one at a time, the closest first, each in the image where its atoms come
 * nearest to a molecule that has joined. Molecules that already touch stay as they are, and none is moved into another,
 * so frames that were fitted after their box was recorded come to no harm.
 */
class Assembly {
public:
    /** `labels` has the molecule of each atom, or a negative number for an atom that stays where it is. */
    explicit Assembly(const std::vector<int>& labels);

    int getNumMolecules() const { return static_cast<int>(molecules.size()); }
    /** Moves the molecules of one frame. Safe across threads. */
    void apply(Vec3* positions, const Lattice& lattice) const;

private:
    struct Molecule {
        std::vector<int> atoms;
        /** A few of them, evenly spread, from which the search for the closest pair starts. */
        std::vector<int> samples;
    };
    /** The distance of a molecule from another once it has been moved by `shift`, which counts box vectors. */
    struct Approach {
        double distance;
        Vec3 shift;
    };

    static Approach findApproach(const Molecule& fixed, const Molecule& moved, const Vec3* positions,
                                 const Lattice& lattice);

    /** The largest first. */
    std::vector<Molecule> molecules;
};

} // namespace DensityPlugin
