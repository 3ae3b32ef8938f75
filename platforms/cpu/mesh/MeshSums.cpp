#include "MeshSums.h"
#include "HostCensus.h"

namespace DensityPlugin {

namespace {

// Costs are for one thread and no particular instruction set, so that the choice of a mesh depends on neither.
constexpr MeshCosts COSTS = {3e5, 250, 300, 70, 1.5, 8};
/** The direct sum's nanoseconds for each ordered pair. */
constexpr double SYMMETRIC_PRODUCT_COST = 0.13, PRODUCT_COST = 0.2, SUM_COST = 0.45;

constexpr int TILE_SIZE = 24;
constexpr int64_t ROWS_PER_TASK = 4096;
/** A row is redone in double if a partner is closer than these parts of its tile's size, or of the cutoff. */
constexpr double CLOSEST_IN_TILES = 1.0 / 128, CLOSEST_IN_CUTOFFS = 1e-4;

/** What single pairs add to one row, in double and in units of the cutoff. */
class RowPairs {
public:
    RowPairs(const MeshPlan& plan, const Mesh& mesh, const std::vector<Vec3>& positions, int atom)
        : plan(plan), mesh(mesh), positions(positions), atom(atom), key(plan.settings.points.getKey(atom)) {}

    double sumNearParts(const std::vector<int>& candidates) const {
        double sum = 0;
        for (const int source : candidates)
            if (plan.settings.points.getKey(source) != key)
                sum += getWeight(source) * mesh.far.computeNear(getSquare(source));
        return sum;
    }

    /** Subtracts what the sources of the row's own key added to the mesh, and their weights. */
    void takeBackOwn(MeshSettings::Range own, double& sum, double& weight) const {
        for (int place = own.begin; place < own.end; place++) {
            const int source = plan.mesh.sourcesByKey[place];
            sum -= getWeight(source) * mesh.far.computeFar(getSquare(source));
            weight -= getWeight(source);
        }
    }

private:
    double getWeight(int source) const { return plan.settings.isWeighted ? plan.settings.coefficients[source] : 1; }
    double getSquare(int source) const {
        const Vec3 delta = (positions[source] - positions[atom]) / mesh.getCutoff();
        return delta.dot(delta);
    }

    const MeshPlan& plan;
    const Mesh& mesh;
    const std::vector<Vec3>& positions;
    int atom, key;
};

/** Turns the sums of near and far parts into values. It goes in the caller's order, in which groups lie together. */
void finishRows(const MeshPlan& plan, const Workers& workers, const Mesh& mesh, double mean,
                const std::vector<Vec3>& positions, double* values) {
    const double scale = mesh.getScale();
    const double shift = mesh.getShift(plan.settings);
    const double time = COSTS.perOwnPair * (plan.mesh.numOwnPairs + static_cast<double>(plan.mesh.numParticles));
    workers.forEachRange(plan.mesh.numParticles, ROWS_PER_TASK, time, [&](int64_t begin, int64_t end, int) {
        for (int64_t row = begin; row < end; row++) {
            double weight = plan.mesh.sumOfWeights;
            double sum = values[row] + mean * weight;
            RowPairs(plan, mesh, positions, plan.settings.points.particles[row])
                .takeBackOwn(plan.mesh.ownSources[row], sum, weight);
            values[row] = (scale * sum + shift * weight) * plan.settings.weightUnit;
        }
    });
}

} // namespace

std::shared_ptr<const Influence> MeshResources::getInfluence(const Mesh& mesh, const Workers& workers) {
    const std::lock_guard<std::mutex> lock(mutex);
    const auto forEach = [&](int64_t count, const std::function<void(int64_t)>& task) {
        workers.forEach(count, COSTS.perNode * static_cast<double>(mesh.getNumNodes()),
                        [&](int64_t index, int) { task(index); });
    };
    return cache.get(mesh, [&] { return std::make_shared<const Influence>(mesh, forEach); });
}

std::unique_ptr<const MeshPlan> MeshPlan::create(const DensitySettings& settings, MeshResources& resources) {
    if (!MeshSettings::allowsMesh(settings))
        return nullptr;
    const auto numParticles = static_cast<int64_t>(settings.points.particles.size());
    const auto numSources = static_cast<int64_t>(settings.points.sources.size());
    const bool hasOneSet = settings.points.hasOneSet();
    const bool isSymmetric = hasOneSet && settings.points.groups.empty();
    const double perPair = !settings.isProduct() ? SUM_COST : isSymmetric ? SYMMETRIC_PRODUCT_COST : PRODUCT_COST;
    const double directCost = perPair * static_cast<double>(numParticles * numSources);
    if (!mayMeshPay(numParticles, numSources, COSTS, directCost))
        return nullptr;
    return std::make_unique<const MeshPlan>(
        MeshPlan{settings, resources, MeshSettings(settings, settings.points.particles, settings.points.sources),
                 hasOneSet, directCost});
}

void MeshSums::sumNearParts(const MeshLoops& loops, const Mesh& mesh, const CellList::Cell& tile,
                            Scratch& scratch) const {
    const Window window = tiling.makeWindow(tile.bounds, 1 / mesh.getCutoff());
    scratch.walk.begin(tiling, tile.bounds, tiling.getReach());
    const Columns own = scratch.walk.placeRows(loops, tile, window);
    scratch.rows.resize(tile.end - tile.begin);
    for (size_t k = 0; k < scratch.rows.size(); k++)
        scratch.rows[k] = {{own.x[0][k], own.x[1][k], own.x[2][k]}, own.keys[k], 1, 0};

    PlainFarPart far = {mesh.far.power, {}};
    std::copy(mesh.far.coefficients.begin(), mesh.far.coefficients.end(), far.coefficients);
    PointArrays arrays = tiling.getColumns().getArrays();
    arrays.weights = columnWeights.empty() ? nullptr : columnWeights.data();
    scratch.walk.forEachChunk(loops, arrays, window, {}, TileWalk::ignoreRun, [&](const Columns& columns) {
        loops.addNearParts(far, arrays.weights != nullptr, columns, scratch.rows.data(), tile.end - tile.begin);
    });
}

bool MeshSums::computeValues(const MeshPlan& plan, const Workers& workers, const std::vector<Vec3>& positions,
                             const Lattice& lattice, double* values) {
    const DensitySettings& settings = plan.settings;
    const PointSet& points = settings.points;
    const std::optional<Mesh> mesh =
        chooseMesh(plan.mesh, takeCensus(workers, points, plan.hasOneSet, positions), COSTS, plan.directCost);
    if (!mesh)
        return false;

    tiling.build(workers, positions, lattice, points, points.particles,
                 plan.hasOneSet ? points.particles : points.sources, mesh->getCutoff(), TILE_SIZE);
    columnWeights.clear();
    if (settings.isWeighted) {
        for (const int atom : tiling.getColumns().atoms)
            columnWeights.push_back(static_cast<float>(settings.coefficients[atom]));
        columnWeights.resize(columnWeights.size() + PADDING);
    }
    const std::shared_ptr<const Influence> influence = plan.resources.getInfluence(*mesh, workers);
    farField.compute(plan.resources.loops, workers, *mesh, *influence, tiling.getColumns(), settings.coefficients);

    const Tiling::Side& rows = tiling.getRows();
    scratches.resize(workers.size());
    workers.forEach(rows.cells.getNumLeaves(), COSTS.perParticle * rows.cells.size(), [&](int64_t leaf, int worker) {
        Scratch& scratch = scratches[worker];
        const CellList::Cell& tile = rows.cells.getLeaf(leaf);
        sumNearParts(plan.resources.loops, *mesh, tile, scratch);
        const double closest =
            std::max(tiling.getFloatSize(tile.bounds) / mesh->getCutoff() * CLOSEST_IN_TILES, CLOSEST_IN_CUTOFFS);
        for (int slot = tile.begin; slot < tile.end; slot++) {
            const Vec3 position = rows.cells.getPosition(slot);
            const NearRow& row = scratch.rows[slot - tile.begin];
            double sum = row.sum;
            if (!(row.nearest > closest * closest))
                sum = RowPairs(plan, *mesh, positions, rows.atoms[slot])
                          .sumNearParts(scratch.walk.findAtoms(tiling, rows.atoms[slot]));
            values[rows.cells.members[slot]] = sum + farField.getValue(position);
        }
    });
    finishRows(plan, workers, *mesh, influence->mean, positions, values);
    return true;
}

} // namespace DensityPlugin
