#pragma once

// The definition of an atom's accessible area.
//
// Each atom has a sphere of its radius plus the probe's. A source at separation d hides the *cap* of a particle's
// sphere that lies strictly inside its own: the directions u with 2 R u.d > d.d + R^2 - Rsource^2. The area is that of
// the sphere times the part of its points that no cap hides. Every periodic image counts, the particle's own too. Of
// two identical spheres at one place, the atom of the lower index hides the other.

#include "density/DensitySettings.h"
#include "geometry/Lattice.h"

namespace DensityPlugin {

/** Every point may have to be tested against every image, so the limit is lower than a list's. */
constexpr int MOST_AREA_IMAGES = 10'000;

/** Fails if the spheres reach more periodic images of a box than the limit. */
void requireFewImages(const DensitySettings& settings, const Lattice& lattice);

/** Areas in double, in one frame. Safe across threads. */
class ExactAreas {
public:
    /** The arguments must outlive it. */
    ExactAreas(const DensitySettings& settings, const std::vector<Vec3>& positions, const Lattice& lattice);

    /** The area of an atom. The candidates must include every source that can reach it. */
    double compute(int atom, const std::vector<int>& candidates) const;
    /** The area of this many of an atom's points. */
    double toArea(int atom, int numExposed) const;

private:
    const DensitySettings& settings;
    const std::vector<Vec3>& positions;
    const Lattice& lattice;
    std::vector<Vec3> imageOffsets;
};

} // namespace DensityPlugin
