#pragma once

#include "openmmdensity/Frames.h"

namespace DensityPlugin {

#include "geometry.inc"

/** Never fails: a bad box gives a Geometry with a fault. */
Geometry deriveGeometry(const Box& box, const std::array<bool, 3>& periodic);

/** Bit k tells whether box vector k is periodic. */
inline int toBits(const std::array<bool, 3>& periodic) {
    return (periodic[0] ? 1 : 0) + (periodic[1] ? 2 : 0) + (periodic[2] ? 4 : 0);
}

inline Position toPosition(const OpenMM::Vec3& v) {
    return {v[0], v[1], v[2]};
}

} // namespace DensityPlugin
