#pragma once

#include "geometry/PointSet.h"
#include "mesh/Census.h"
#include "runtime/Workers.h"

namespace DensityPlugin {

Census takeCensus(const Workers& workers, const PointSet& points, bool hasOneSet, const std::vector<Vec3>& positions);

} // namespace DensityPlugin
