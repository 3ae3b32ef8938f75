// Conjugate gradients in double, preconditioned by the cycle that gridLevels.inc describes.

#include "host/electrostatics/HostElectrostaticsKernel.h"
#include "support/KernelRegistry.h"
#include <numeric>

namespace DensityPlugin {

using namespace Poisson;

namespace {

using NodeValues = std::vector<double>;

/** Calls visit(node, its three indices) for each interior node. */
template <class Visit>
void forInterior(const NodeGrid& grid, Visit visit) {
    for (int i = 1; i < grid.shape[0] - 1; i++)
        for (int j = 1; j < grid.shape[1] - 1; j++)
            for (int k = 1; k < grid.shape[2] - 1; k++)
                visit(findNode(grid, i, j, k), std::array<int, 3>{i, j, k});
}

/** The equations of one level. The finest has its arrays in the kernel, and the others own theirs. */
struct Equations {
    NodeGrid grid;
    const float *edges, *screening;
    std::vector<float> ownEdges, ownScreening;

    /** The left-hand side at a node. */
    template <class Values>
    double apply(const Values& x, int node) const {
        const double own = x[node];
        double sum = screening[node] * own;
        for (int axis = 0; axis < 3; axis++) {
            const float* along = edges + static_cast<size_t>(axis) * countNodes(grid);
            const int stride = findStride(grid, axis);
            sum += along[node] * (own - x[node + stride]) + along[node - stride] * (own - x[node - stride]);
        }
        return sum;
    }
};

double dot(const NodeValues& a, const NodeValues& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

} // namespace

class ReferenceElectrostaticsKernel : public HostElectrostaticsKernel {
public:
    using HostElectrostaticsKernel::HostElectrostaticsKernel;

    double iterate() override;

private:
    int getSolverBytes() const override { return 40; }
    void prepareSolver() override;
    double startSolver() override;
    /** An approximate solution of a level's equations. */
    NodeValues runCycle(size_t level, const NodeValues& b) const;

    std::vector<Equations> levels;
    NodeValues residual, direction;
    double lastProduct = 0;
};

const KernelRegistration<ReferenceElectrostaticsKernel> electrostaticsRegistration;

void ReferenceElectrostaticsKernel::prepareSolver() {
    levels.clear();
    levels.push_back({grid, edges.data(), screening.data(), {}, {}});
    while (!isCoarsest(levels.back().grid)) {
        const Equations& fine = levels.back();
        Equations coarse = {coarsenGrid(fine.grid), nullptr, nullptr, {}, {}};
        const int* shape = coarse.grid.shape;
        for (int axis = 0; axis < 3; axis++)
            for (std::array<int, 3> at = {0, 0, 0}; at[0] < shape[0]; at[0]++)
                for (at[1] = 0; at[1] < shape[1]; at[1]++)
                    for (at[2] = 0; at[2] < coarse.grid.pitch; at[2]++)
                        coarse.ownEdges.push_back(
                            coarsenEdge(at.data(), axis, static_cast<int>(levels.size()), grid.shape[axis], fine.grid,
                                        fine.edges + static_cast<size_t>(axis) * countNodes(fine.grid)));
        coarse.ownScreening.resize(countNodes(coarse.grid));
        forInterior(coarse.grid, [&](int node, const auto& at) {
            coarse.ownScreening[node] = sumChildren(at.data(), fine.grid, fine.screening);
        });
        coarse.edges = coarse.ownEdges.data();
        coarse.screening = coarse.ownScreening.data();
        levels.push_back(std::move(coarse));
    }
}

NodeValues ReferenceElectrostaticsKernel::runCycle(size_t level, const NodeValues& b) const {
    const Equations& equations = levels[level];
    NodeValues x(b.size()), next(b.size());
    const auto smooth = [&](double weight) {
        forInterior(equations.grid, [&](int node, const auto& /*at*/) {
            const double diagonal = findDiagonal(node, equations.grid, equations.edges, equations.screening[node]);
            next[node] = x[node] + weight * (b[node] - equations.apply(x, node)) / diagonal;
        });
        x.swap(next);
    };
    if (level + 1 == levels.size()) {
        smooth(1);
        return x;
    }
    const NodeGrid& coarse = levels[level + 1].grid;
    const auto parent = [&](const auto& at) {
        return findNode(coarse, findParent(at[0]), findParent(at[1]), findParent(at[2]));
    };
    for (int step = 0; step < SMOOTHING_STEPS; step++)
        smooth(findSmoothingWeight(step));
    NodeValues remainder(countNodes(coarse));
    forInterior(equations.grid,
                [&](int node, const auto& at) { remainder[parent(at)] += b[node] - equations.apply(x, node); });
    const NodeValues correction = runCycle(level + 1, remainder);
    forInterior(equations.grid, [&](int node, const auto& at) { x[node] += correction[parent(at)]; });
    for (int step = 0; step < SMOOTHING_STEPS; step++)
        smooth(findSmoothingWeight(step));
    return x;
}

double ReferenceElectrostaticsKernel::startSolver() {
    residual.assign(potential.size(), 0);
    direction.assign(potential.size(), 0);
    lastProduct = INFINITY;
    forInterior(
        grid, [&](int node, const auto& /*at*/) { residual[node] = sources[node] - levels[0].apply(potential, node); });
    return dot(residual, residual);
}

double ReferenceElectrostaticsKernel::iterate() {
    NodeValues work = runCycle(0, residual);
    const double product = dot(residual, work);
    forInterior(grid, [&](int node, const auto& /*at*/) {
        direction[node] = work[node] + product / lastProduct * direction[node];
    });
    lastProduct = product;
    forInterior(grid, [&](int node, const auto& /*at*/) { work[node] = levels[0].apply(direction, node); });
    const double length = product / dot(direction, work);
    forInterior(grid, [&](int node, const auto& /*at*/) {
        potential[node] = static_cast<float>(potential[node] + length * direction[node]);
        residual[node] -= length * work[node];
    });
    return dot(residual, residual);
}

} // namespace DensityPlugin
