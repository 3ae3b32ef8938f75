#pragma once

#include "Mesh.h"
#include <functional>

namespace DensityPlugin {

/** Calls task(index) for every index below a count, perhaps on several threads. */
using ForEachIndex = std::function<void(int64_t count, const std::function<void(int64_t)>& task)>;

/**
 * What the FFT of the spread weights is multiplied by, so that the inverse FFT gives the far part's sums at the nodes.
 * It is computed in double, and includes the FFT's normalisation and the correction for both splines.
 */
struct Influence {
    Influence(const Mesh& mesh, const ForEachIndex& forEach);

    /**
     * For frequencies from 0 to Mesh::shape along each axis, both included. The others mirror these. The factor of
     * frequency zero is 0, since it is large and would take the precision of a float.
     */
    std::vector<float> factors;
    /** What that leaves out of every sum, for each unit of weight. */
    double mean = 0;
};

} // namespace DensityPlugin
