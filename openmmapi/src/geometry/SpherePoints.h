#pragma once

#include "openmm/Vec3.h"
#include <vector>

namespace DensityPlugin {

/** The points of a sphere come in patches of this many, which lie close together. The last patch may have fewer. */
constexpr int PATCH_SIZE = 32;

/** Unit vectors that share the sphere evenly: a golden-angle spiral about the y axis, as in MDTraj. */
std::vector<OpenMM::Vec3> makeSpherePoints(int count);

} // namespace DensityPlugin
