#pragma once

#include "openmm/Vec3.h"
#include "openmmdensity/Results.h"
#include <array>

namespace DensityPlugin {

/** A map to compute. Point (i, j, k) lies at origin + (i, j, k) * spacing, in nm, and holds offset + scale * value. */
struct Grid {
    OpenMM::Vec3 origin;
    OpenMM::Vec3 spacing;
    std::array<int64_t, 3> shape = {0, 0, 0};
    /** Float32 or Float64. */
    DataType type = DataType::Float64;
    double scale = 1;
    double offset = 0;

    int64_t getNumPoints() const { return shape[0] * shape[1] * shape[2]; }
};

} // namespace DensityPlugin
