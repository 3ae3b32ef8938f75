// Maps of the built-in short-ranged measures. A task owns a brick of the grid, and adds to it each source in reach.

#include "density/PairSums.h"
#include "host/HostGather.h"
#include "host/grid/HostGridKernel.h"
#include "openmmdensity/Interrupt.h"
#include "runtime/CpuResources.h"
#include "support/KernelRegistry.h"
#include <atomic>
#include <cfloat>

namespace DensityPlugin {

namespace {

constexpr int BRICK_POINTS = BRICK * BRICK * BRICK;
/** The sources that are summed in float before the sum moves to double. */
constexpr size_t BATCH = 512;
/** A brick that spanned a periodic box many times would have to look through as many images of the sources. */
constexpr double MOST_WIDTHS = 1;

using Index = std::array<int64_t, 3>;

/** Computes one brick at a time. */
class BrickMaker {
public:
    /** Sums the sources for the brick that has `counts` points from grid point `first` on. */
    void compute(const DensityPlan& plan, const Tiling& tiling, const Grid& grid, const Index& first,
                 const Index& counts) {
        Vec3 corner, extent;
        for (int k = 0; k < 3; k++) {
            corner[k] = grid.origin[k] + grid.spacing[k] * static_cast<double>(first[k]);
            extent[k] = grid.spacing[k] * static_cast<double>(counts[k] - 1);
            brick.spacing[k] = grid.spacing[k] / plan.detail;
        }
        corner += tiling.wrap(corner + extent / 2) - (corner + extent / 2);
        tiling.findImages({corner, corner + extent}, search);

        const DensitySettings& settings = plan.settings;
        const Tiling::Side& columns = tiling.getColumns();
        const double squaredUnit = plan.detail * plan.detail;
        values.fill(0);
        for (const Run& run : search.runs) {
            const Vec3 origin = corner - Vec3(run.offset[0], run.offset[1], run.offset[2]);
            for (int slot = run.begin; slot < run.end; slot++) {
                const int atom = columns.atoms[slot];
                const double squaredRange =
                    settings.getSquaredRange(atom) * (settings.jumpsAtCutoff ? 1 + 4 * BRICK_DOUBT : 1);
                const Vec3 x = columns.cells.getPosition(slot) - origin;
                Vec3 gap;
                for (int k = 0; k < 3; k++)
                    gap[k] = x[k] - std::clamp(x[k], 0.0, extent[k]);
                if (gap.dot(gap) < squaredRange)
                    sources.push_back({{x[0] / plan.detail, x[1] / plan.detail, x[2] / plan.detail},
                                       plan.scaleCoefficient(atom, 1 / plan.detail),
                                       static_cast<float>(std::min(squaredRange / squaredUnit, 1e30))});
                if (sources.size() == BATCH)
                    flush(plan);
            }
        }
        if (!sources.empty())
            flush(plan);
    }

    /** Copies the brick into the map. Returns whether a value is large enough for float. */
    template <class Number>
    bool write(const DensitySettings& settings, const Grid& grid, const Index& first, const Index& counts,
               Number* map) {
        bool hasPeak = false;
        const double offset = grid.offset;
        const double scale = grid.scale * settings.weightUnit;
        const double peak = settings.bounds.leastPeak;
        for (int64_t x = 0; x < counts[0]; x++)
            for (int64_t y = 0; y < counts[1]; y++) {
                const double* line = &values[(x * BRICK + y) * BRICK];
                const int64_t start = ((first[0] + x) * grid.shape[1] + first[1] + y) * grid.shape[2] + first[2];
                Number* target = map + start;
                for (int64_t z = 0; z < counts[2]; z++) {
                    target[z] = static_cast<Number>(offset + scale * line[z]);
                    hasPeak |= std::abs(line[z]) >= peak;
                }
                for (int64_t z = 0; settings.jumpsAtCutoff && z < counts[2]; z++)
                    if (std::isnan(line[z]))
                        doubtful.push_back(start + z);
            }
        return hasPeak;
    }

    /** The points of the map that are left to be computed in double, since a source lies where the term jumps. */
    std::vector<int64_t> doubtful;

private:
    void flush(const DensityPlan& plan) {
        InterruptScope::check();
        const ScaledMeasure measure = plan.scaleMeasure(1 / plan.detail);
        std::fill_n(brick.values, BRICK_POINTS, 0);
        plan.loops.addToBrick(measure, sources.data(), static_cast<int>(sources.size()), brick);
        sources.clear();
        const Reduction reduction = plan.settings.type.reduction;
        for (int k = 0; k < BRICK_POINTS; k++)
            values[k] = reduceTerms<double>(reduction, values[k], brick.values[k]);
    }

    Brick brick;
    std::array<double, BRICK_POINTS> values;
    Search search;
    std::vector<BrickSource> sources;
};

/** The points along each edge of a brick: fewer than BRICK where that would span too much of a periodic box. */
Index chooseEdges(const Grid& grid, const Lattice& lattice) {
    Index edges;
    for (int k = 0; k < 3; k++) {
        double steps = BRICK - 1;
        for (int m = 0; m < lattice.getNumPeriodic(); m++)
            steps = std::min(steps, MOST_WIDTHS / std::abs(grid.spacing[k] * lattice.getReciprocal()[m][k]));
        edges[k] = static_cast<int64_t>(steps) + 1;
    }
    return edges;
}

class CpuGridKernel : public HostGridKernel, CpuResources<DensityLoops> {
public:
    CpuGridKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostGridKernel(platform, context), CpuResources(context), gatherer(context) {}

    void configure(std::shared_ptr<const DensitySettings> newSettings) override {
        auto newPlan = std::make_unique<const DensityPlan>(*newSettings, loops);
        gatherer.setPoints(newSettings->points);
        HostGridKernel::configure(std::move(newSettings));
        plan = std::move(newPlan);
    }

private:
    void computeMap(const Input& frame, const Grid& grid, void* values) override {
        if (!sumBricks(frame, grid, values))
            HostGridKernel::computeMap(frame, grid, values);
    }
    /** Returns false if bricks do not suit the measure, the grid or the box, or were not accurate enough. */
    bool sumBricks(const Input& input, const Grid& grid, void* values);
    /** Computes some points of the map in double. Each thread gets a place for its point after the positions. */
    void sumPoints(const std::vector<int64_t>& indices, const Tiling& tiling, std::vector<Vec3>& positions,
                   const Grid& grid, void* values);

    HostGather gatherer;
    std::unique_ptr<const DensityPlan> plan;
};

const KernelRegistration<CpuGridKernel> gridRegistration;

bool CpuGridKernel::sumBricks(const Input& input, const Grid& grid, void* values) {
    const Lattice& lattice = input.getLattice(0);
    if (!std::isfinite(settings->range) || plan->detail == 0 || plan->widestTile < 0)
        return false;
    // The two farthest corners are the rows, which tells the tiling how large coordinates get.
    std::vector<Vec3> positions;
    gatherer.gather(input, 0, positions);
    const std::vector<int> corners = {static_cast<int>(positions.size()), static_cast<int>(positions.size()) + 1};
    positions.resize(positions.size() + 2, grid.origin);
    for (int k = 0; k < 3; k++)
        positions.back()[k] += grid.spacing[k] * static_cast<double>(grid.shape[k]);
    Tiling tiling;
    tiling.build(workers, positions, lattice, settings->points, corners, settings->points.sources, settings->range, 2);
    double noise = tiling.getNoise();
    for (const int corner : corners)
        noise += DBL_EPSILON * std::sqrt(positions[corner].dot(positions[corner]));
    if (tiling.hasStrays() || noise > 1e-6 * plan->detail ||
        (settings->jumpsAtCutoff && noise > BRICK_DOUBT / 100 * settings->range))
        return false;

    const Index edges = chooseEdges(grid, lattice);
    Index numBricks;
    for (int k = 0; k < 3; k++)
        numBricks[k] = (grid.shape[k] + edges[k] - 1) / edges[k];
    std::vector<Own<BrickMaker>> makers(workers.size());
    std::atomic<bool> hasPeak = false;
    // A task is a line of bricks along z, so that threads do not share cache lines of the map.
    workers.forEach(numBricks[0] * numBricks[1], 5.0 * grid.getNumPoints(), [&](int64_t line, int worker) {
        BrickMaker& maker = makers[worker];
        for (int64_t z = 0; z < grid.shape[2]; z += edges[2]) {
            const Index first = {line / numBricks[1] * edges[0], line % numBricks[1] * edges[1], z};
            Index counts;
            for (int k = 0; k < 3; k++)
                counts[k] = std::min(edges[k], grid.shape[k] - first[k]);
            maker.compute(*plan, tiling, grid, first, counts);
            if (grid.type == DataType::Float32
                    ? maker.write(*settings, grid, first, counts, static_cast<float*>(values))
                    : maker.write(*settings, grid, first, counts, static_cast<double*>(values)))
                hasPeak = true;
        }
    });
    for (const BrickMaker& maker : makers)
        if (hasPeak)
            sumPoints(maker.doubtful, tiling, positions, grid, values);
    return hasPeak;
}

void CpuGridKernel::sumPoints(const std::vector<int64_t>& indices, const Tiling& tiling, std::vector<Vec3>& positions,
                              const Grid& grid, void* values) {
    const auto firstAtom = static_cast<int>(positions.size());
    const auto count = static_cast<int64_t>(indices.size());
    positions.resize(firstAtom + workers.size());
    std::vector<Own<TileWalk>> walks(workers.size());
    workers.forEach(count, 5000.0 * count, [&](int64_t k, int worker) {
        const int atom = firstAtom + worker;
        positions[atom] = findGridPoint(grid, indices[k]);
        const double value = grid.offset + grid.scale * plan->doubleRows.computeValue({atom, tiling, walks[worker]});
        if (grid.type == DataType::Float32)
            static_cast<float*>(values)[indices[k]] = static_cast<float>(value);
        else
            static_cast<double*>(values)[indices[k]] = value;
    });
}

} // namespace

} // namespace DensityPlugin
