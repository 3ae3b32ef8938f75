#pragma once

// The text that the host shares with the GPU kernels.

#include <cmath>

namespace DensityPlugin::Poisson {

using std::ceil;
using std::exp;
using std::fabs;
using std::floor;
using std::pow;
using std::sqrt;

// The standard library's must handle NaN, and so are calls where these are single instructions.
inline float fmin(float a, float b) {
    return a < b ? a : b;
}

inline float fmax(float a, float b) {
    return a > b ? a : b;
}

#define FORMULA inline
#define GLOBAL
#include "nodeGrid.inc"

#include "gridLevels.inc"
#include "molecularSurface.inc"
#include "stencils.inc"
#undef GLOBAL
#undef FORMULA

/** The potential of a unit charge on a node of an endless grid, GREEN_SIZE cubed, scaled to tend to 1 / r. */
const float* getGreenFunction();

} // namespace DensityPlugin::Poisson
