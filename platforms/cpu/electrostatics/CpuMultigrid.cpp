// The solver is limited by memory, so each half of a level's cycle is one pass over its arrays. A thread owns a slab of
// planes and moves through it, with each stage one plane behind the last. It computes for itself what it needs beyond
// the slab, so the result does not depend on the number of threads.

#include "CpuMultigrid.h"
#include <algorithm>
#include <numeric>

namespace DensityPlugin {

using namespace Poisson;

namespace {

constexpr int FEWEST_PLANES_IN_SLAB = 8;
constexpr double NANOSECONDS_PER_NODE = 2;

} // namespace

/** The latest three planes of each stage of a pass. Those outside the interior are zero. */
class CpuMultigrid::Pipeline {
public:
    Pipeline(const Level& level, NodeArray& scratch) : size(level.getPlaneSize()), last(level.grid.shape[0] - 2) {
        const int numPlanes = 3 * SMOOTHING_STEPS + 2;
        scratch.resize(std::max<size_t>(scratch.size(), numPlanes * size));
        planes = scratch.data();
        std::fill_n(planes, size, 0.0F);
        for (int plane = 1; plane < numPlanes; plane++) {
            std::fill_n(planes + plane * size, level.grid.pitch, 0.0F);
            std::fill_n(planes + (plane + 1) * size - level.grid.pitch, level.grid.pitch, 0.0F);
        }
    }

    float* getSpare() const { return planes + size; }
    float* get(int stage, int i) const { return i < 1 || i > last ? planes : planes + (2 + 3 * stage + i % 3) * size; }
    ThreePlanes around(int stage, int i) const { return {get(stage, i - 1), get(stage, i), get(stage, i + 1)}; }

    /** Calls visit(stage, plane) so that stage SMOOTHING_STEPS covers the slab, and each other what the next reads. */
    template <class Visit>
    void run(int begin, int end, Visit visit) const {
        for (int front = begin - SMOOTHING_STEPS; front < end + SMOOTHING_STEPS; front++)
            for (int stage = 0; stage <= SMOOTHING_STEPS; stage++)
                if (const int i = front - stage; i >= std::max(1, begin - (SMOOTHING_STEPS - stage)) && i <= last)
                    visit(stage, i);
    }

private:
    int64_t size;
    int last;
    float* planes;
};

PlaneEquations CpuMultigrid::Level::getPlane(int i) const {
    const int64_t offset = i * getPlaneSize();
    const int64_t count = countNodes(grid);
    const float* along = edges + offset;
    return {along - getPlaneSize(),
            along,
            along + count,
            along + 2 * count,
            &inverse[offset],
            screening + offset,
            b == nullptr ? b : b + offset,
            grid.shape[1],
            grid.shape[2],
            grid.pitch,
            variedRows[i][0],
            variedRows[i][1],
            solvent};
}

ThreePlanes CpuMultigrid::Level::around(const float* values, int i) const {
    return {values + (i - 1) * getPlaneSize(), values + i * getPlaneSize(), values + (i + 1) * getPlaneSize()};
}

void CpuMultigrid::setEquations(const NodeGrid& grid, const float* edges, float* screening) {
    size_t numLevels = 1;
    for (NodeGrid coarse = grid; !isCoarsest(coarse); coarse = coarsenGrid(coarse))
        numLevels++;
    levels.resize(numLevels);
    levels[0].grid = grid;
    levels[0].edges = edges;
    levels[0].b = nullptr;
    levels[0].screening = screening;
    for (size_t level = 0; level < numLevels; level++) {
        if (level > 0)
            coarsen(level);
        invertDiagonal(levels[level]);
    }
    planeSums.assign(grid.shape[0], 0);
}

void CpuMultigrid::coarsen(size_t level) {
    const Level& fine = levels[level - 1];
    Level& coarse = levels[level];
    const NodeGrid grid = coarse.grid = coarsenGrid(fine.grid);
    const size_t count = countNodes(grid);
    fitArray(coarse.ownEdges, 3 * count);
    fitArray(coarse.ownScreening, count);
    coarse.ownB.assign(count, 0);
    coarse.edges = coarse.ownEdges.data();
    coarse.screening = coarse.ownScreening.data();
    coarse.b = coarse.ownB.data();
    workers.forEach(grid.shape[0], NANOSECONDS_PER_NODE * countNodes(fine.grid), [&](int64_t i, int) {
        std::array<int, 3> at = {static_cast<int>(i), 0, 0};
        for (int node = findNode(grid, at[0], 0, 0); at[1] < grid.shape[1]; at[1]++) {
            for (at[2] = 0; at[2] < grid.pitch; at[2]++, node++) {
                // Away from the faces every node has all its children, and an edge is twice as long as theirs.
                const auto isRegular = [&](int axis) { return at[axis] >= 1 && at[axis] <= grid.shape[axis] - 4; };
                const bool isInner = isRegular(0) && isRegular(1) && isRegular(2);
                const int last = isInner ? findNode(fine.grid, 2 * at[0], 2 * at[1], 2 * at[2]) : 0;
                const auto sumFace = [&](const float* values, int axis) {
                    const int u = findStride(fine.grid, (axis + 1) % 3), v = findStride(fine.grid, (axis + 2) % 3);
                    return (values[last] + values[last - u]) + (values[last - v] + values[last - u - v]);
                };
                for (int axis = 0; axis < 3; axis++) {
                    const float* along = fine.edges + static_cast<size_t>(axis) * countNodes(fine.grid);
                    coarse.ownEdges[axis * count + node] =
                        isInner ? sumFace(along, axis) / 2
                                : coarsenEdge(at.data(), axis, static_cast<int>(level), levels[0].grid.shape[axis],
                                              fine.grid, along);
                }
                coarse.screening[node] = isInner ? sumFace(fine.screening, 2) + sumFace(fine.screening - 1, 2)
                                         : isInterior(grid, at[0], at[1], at[2])
                                             ? sumChildren(at.data(), fine.grid, fine.screening)
                                             : 0;
            }
        }
    });
}

void CpuMultigrid::invertDiagonal(Level& level) {
    const NodeGrid grid = level.grid;
    for (NodeArray* array : {&level.inverse, &level.smoothed, &level.result})
        fitArray(*array, countNodes(grid));
    level.variedRows.resize(grid.shape[0]);
    level.solvent = level.edges[findNode(grid, 1, 1, 1)];
    workers.forEach(grid.shape[0], NANOSECONDS_PER_NODE * countNodes(grid), [&](int64_t plane, int) {
        const auto i = static_cast<int>(plane);
        for (NodeArray* array : {&level.inverse, &level.smoothed, &level.result})
            std::fill_n(array->data() + findNode(grid, i, 0, 0), level.getPlaneSize(), 0.0F);
        std::array<int, 2> varied = {grid.shape[1] - 1, 1};
        for (int j = 0; j < grid.shape[1]; j++) {
            const int start = findNode(grid, i, j, 0);
            const int end = start + (isInterior(grid, i, j, 1) ? grid.shape[2] - 1 : 1);
            if (isInterior(grid, i, j, 1) && !loops.invertRow(level.getPlane(i), j, &level.inverse[start]))
                varied = {std::min(varied[0], j), j + 1};
            level.screening[start] = -1;
            std::fill(level.screening + end, level.screening + start + grid.pitch, -1.0F);
        }
        level.variedRows[i] = {std::min(varied[0], varied[1]), varied[1]};
    });
}

void CpuMultigrid::forSlabs(const Level& level, const std::function<void(int, int, NodeArray&)>& task) {
    const int end = level.grid.shape[0] - 1;
    const int64_t numPairs = end / 2;
    const int numSlabs = std::clamp((end - 1) / FEWEST_PLANES_IN_SLAB, 1, workers.size());
    slabScratch.resize(std::max<size_t>(slabScratch.size(), numSlabs));
    const auto findStart = [&](int64_t slab) {
        return std::min(end, 1 + 2 * static_cast<int>(numPairs * slab / numSlabs));
    };
    workers.forEach(numSlabs, NANOSECONDS_PER_NODE * countNodes(level.grid),
                    [&](int64_t slab, int) { task(findStart(slab), findStart(slab + 1), slabScratch[slab]); });
}

double CpuMultigrid::sumPlanes(const std::function<float(int, int64_t)>& task) {
    forSlabs(levels[0], [&](int begin, int end, NodeArray& /*scratch*/) {
        for (int i = begin; i < end; i++)
            planeSums[i] = task(i, i * levels[0].getPlaneSize());
    });
    return std::accumulate(planeSums.begin(), planeSums.end(), 0.0);
}

void CpuMultigrid::descend(const Level& coarse, Level& level) {
    forSlabs(level, [&](int begin, int end, NodeArray& scratch) {
        const Pipeline pipeline(level, scratch);
        pipeline.run(begin, end, [&](int stage, int i) {
            const PlaneEquations plane = level.getPlane(i);
            if (stage == 0)
                return loops.startSmoothing(plane, findSmoothingWeight(0), pipeline.get(0, i));
            const ThreePlanes x = pipeline.around(stage - 1, i);
            if (stage < SMOOTHING_STEPS)
                return loops.smooth(plane, x, findSmoothingWeight(stage), pipeline.get(stage, i));
            std::copy_n(x.own, level.getPlaneSize(), &level.smoothed[i * level.getPlaneSize()]);
            float* sums = coarse.b + findParent(i) * coarse.getPlaneSize();
            if (i % 2 == 1)
                std::fill_n(sums, coarse.getPlaneSize(), 0.0F);
            loops.restrictResidual(plane, x, pipeline.getSpare(), sums, coarse.grid.pitch);
        });
    });
}

void CpuMultigrid::ascend(const Level& coarse, Level& level) {
    const int64_t size = level.getPlaneSize();
    forSlabs(level, [&](int begin, int end, NodeArray& scratch) {
        const Pipeline pipeline(level, scratch);
        pipeline.run(begin, end, [&](int stage, int i) {
            const PlaneEquations plane = level.getPlane(i);
            if (stage == 0)
                return loops.addCorrection(plane, &level.smoothed[i * size],
                                           &coarse.result[findParent(i) * coarse.getPlaneSize()], coarse.grid.pitch,
                                           pipeline.get(0, i));
            float* out = stage < SMOOTHING_STEPS ? pipeline.get(stage, i) : &level.result[i * size];
            loops.smooth(plane, pipeline.around(stage - 1, i), findSmoothingWeight(stage - 1), out);
            if (stage == SMOOTHING_STEPS)
                planeSums[i] = loops.dot(plane.b, out, static_cast<int>(size));
        });
    });
}

double CpuMultigrid::start(float* b, float* x) {
    Level& level = levels[0];
    const auto size = static_cast<int>(level.getPlaneSize());
    level.b = b;
    solution = x;
    lastProduct = INFINITY;
    fitArray(direction, countNodes(level.grid));
    std::fill_n(direction.begin(), size, 0.0F);
    std::fill_n(direction.rbegin(), size, 0.0F);
    return sumPlanes([&](int i, int64_t offset) {
        std::fill_n(&direction[offset], size, 0.0F);
        loops.apply(level.getPlane(i), level.around(x, i), &level.smoothed[offset]);
        loops.combine(-1, &level.smoothed[offset], 1, b + offset, size);
        return loops.dot(b + offset, b + offset, size);
    });
}

double CpuMultigrid::iterate() {
    for (size_t k = 0; k + 1 < levels.size(); k++)
        descend(levels[k + 1], levels[k]);
    Level& coarsest = levels.back();
    loops.startSmoothing(coarsest.getPlane(1), 1, &coarsest.result[coarsest.getPlaneSize()]);
    for (size_t k = levels.size() - 1; k > 0; k--)
        ascend(levels[k], levels[k - 1]);

    Level& level = levels[0];
    const auto size = static_cast<int>(level.getPlaneSize());
    const double product = std::accumulate(planeSums.begin(), planeSums.end(), 0.0);
    const auto memory = static_cast<float>(product / lastProduct);
    lastProduct = product;
    sumPlanes([&](int /*i*/, int64_t offset) {
        loops.combine(1, &level.result[offset], memory, &direction[offset], size);
        return 0.0F;
    });
    float* applied = level.smoothed.data();
    const double curvature = sumPlanes([&](int i, int64_t offset) {
        loops.apply(level.getPlane(i), level.around(direction.data(), i), applied + offset);
        return loops.dot(&direction[offset], applied + offset, size);
    });
    const auto length = static_cast<float>(product / curvature);
    return sumPlanes([&](int /*i*/, int64_t offset) {
        loops.combine(length, &direction[offset], 1, solution + offset, size);
        loops.combine(-length, applied + offset, 1, level.b + offset, size);
        return loops.dot(level.b + offset, level.b + offset, size);
    });
}

} // namespace DensityPlugin
