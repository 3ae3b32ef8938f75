#pragma once

#include "density/DensitySettings.h"
#include "runtime/Workers.h"

namespace DensityPlugin {

/** Writes the value of each of the settings' particles, by mesh or directly. */
using SumBlock =
    std::function<void(const DensitySettings& settings, const std::vector<OpenMM::Vec3>& positions, double* values)>;

/**
 * A long-ranged sum without periodicity, for a frame whose bounds are too empty for one mesh.
 *
 * The frame is cut along its empty slabs into a few compact parts, and the stragglers between them. Each part is summed
 * by itself, and so may get a mesh of its own. The other parts are far from it, so their sum is smooth there: it is
 * found on a small Chebyshev grid, and interpolated. Stragglers are paired directly.
 *
 * Returns false, and writes nothing, if the frame does not fall into such parts.
 */
bool sumByParts(const DensitySettings& settings, const Workers& workers, const std::vector<OpenMM::Vec3>& positions,
                const SumBlock& sumBlock, double* values);

} // namespace DensityPlugin
