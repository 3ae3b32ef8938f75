#pragma once

#include "openmmdensity/Frames.h"

namespace DensityPlugin {

/**
 * Turns and moves each frame so that its atoms `rows` come as close to the reference's as can be, by least squares.
 *
 * The reference has one position for each of the rows. A rotation acts on positions as row vectors, and is never a
 * mirror image. Returns the first frame in which one of the rows is not finite, or -1.
 */
int64_t superpose(const OpenMM::Vec3* frames, int64_t numFrames, int64_t numAtoms, const std::vector<int>& rows,
                  const OpenMM::Vec3* reference, OpenMM::Vec3* fitted, Box* rotations);

} // namespace DensityPlugin
