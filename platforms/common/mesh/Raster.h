#pragma once

#include "mesh/Mesh.h"
#include "runtime/Buffer.h"

namespace DensityPlugin {

#include "mesh.inc"

inline Raster makeRaster(const Vec3& origin, double step, const std::array<int, 3>& shape, int firstPosition) {
    return {toPosition(origin), 1 / step, {shape[0], shape[1], shape[2]}, firstPosition};
}

} // namespace DensityPlugin
