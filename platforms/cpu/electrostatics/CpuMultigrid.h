#pragma once

#include "ElectrostaticsLoops.h"
#include "electrostatics/ElectrostaticsFormulas.h"
#include "host/electrostatics/NodeArray.h"
#include "runtime/Workers.h"
#include <array>

namespace DensityPlugin {

/** Conjugate gradients in float, preconditioned by the cycle that gridLevels.inc describes. */
class CpuMultigrid {
public:
    /** Of its own arrays, for each node of the finest level. */
    static constexpr int BYTES_PER_NODE = 32;

    CpuMultigrid(const ElectrostaticsLoops& loops, const Workers& workers) : loops(loops), workers(workers) {}

    /** Keeps the arrays. It marks the nodes that have no equation in `screening`. */
    void setEquations(const Poisson::NodeGrid& grid, const float* edges, float* screening);
    /** Keeps both: `b` becomes the residual, and x is improved. Returns the squared norm of the residual. */
    double start(float* b, float* x);
    double iterate();

private:
    struct Level {
        Poisson::NodeGrid grid{};
        const float* edges = nullptr;
        float *screening = nullptr, *b = nullptr;
        /** The first three of these are empty on the finest level. */
        Poisson::NodeArray ownEdges, ownScreening, ownB, inverse;
        /** The solution after the first smoothing, and at the end of the cycle. */
        Poisson::NodeArray smoothed, result;
        /** For each plane, the rows outside which all edges are `solvent`. */
        std::vector<std::array<int, 2>> variedRows;
        float solvent = 0;

        int64_t getPlaneSize() const { return Poisson::findStride(grid, 0); }
        PlaneEquations getPlane(int i) const;
        ThreePlanes around(const float* values, int i) const;
    };
    class Pipeline;

    void coarsen(size_t level);
    /** Also clears its vectors, and finds its varied rows. */
    void invertDiagonal(Level& level);
    /** Calls task(first plane, end, scratch) for slabs of interior planes, which start at odd ones. */
    void forSlabs(const Level& level, const std::function<void(int, int, Poisson::NodeArray&)>& task);
    /** Calls a task for each interior plane of the finest level, with its offset, and adds up what they return. */
    double sumPlanes(const std::function<float(int, int64_t)>& task);
    void descend(const Level& coarse, Level& level);
    /** Leaves the product of b and the result in each plane in planeSums. */
    void ascend(const Level& coarse, Level& level);

    const ElectrostaticsLoops& loops;
    const Workers& workers;
    std::vector<Level> levels;
    Poisson::NodeArray direction;
    std::vector<Poisson::NodeArray> slabScratch;
    std::vector<double> planeSums;
    float* solution = nullptr;
    double lastProduct = 0;
};

} // namespace DensityPlugin
