#include "RowFinder.h"
#include "openmmdensity/Interrupt.h"

namespace DensityPlugin {

namespace {

constexpr int ROWS_PER_TILE = 32;
/** A bound on the rounding error of a distance between float coordinates of at most 1. */
constexpr double DISTANCE_ERROR = 5e-7;
/** What a point takes at the least, in nanoseconds. */
constexpr double POINT_TIME = 100;
/** A tile with more columns looks for an interrupt before each row. */
constexpr int MANY_COLUMNS = 10'000;

/** Whether each source has only a few images in range, whose places survive rounding. */
bool suitsFloat(const Tiling& tiling) {
    return !tiling.hasStrays() && tiling.getLattice().hasSingleImage(tiling.getReach() / 2);
}

/** The square of a little less than half the narrowest width of the box. */
double findSurelyNearest(const Lattice& lattice) {
    double reach = std::numeric_limits<double>::infinity();
    for (int k = 0; k < lattice.getNumPeriodic(); k++)
        reach = std::min(reach, 0.49 * lattice.getWidth(k));
    return reach * reach;
}

} // namespace

Candidates RowFinder::Scratch::reserve(size_t count) {
    atoms.resize(std::max(atoms.size(), count + PADDING));
    squares.resize(atoms.size());
    return {atoms.data(), squares.data(), 0};
}

void RowFinder::configure(const PairSettings& newSettings, bool half) {
    settings = &newSettings;
    isHalf = half;
    gatherer.setPoints(settings->gathered);
}

void RowFinder::open(const Input& input) {
    batch.emplace(input, settings->points, gatherer, positions);
    batch->gatherSharedAtoms(0, batch->countSharedAtoms());
}

void RowFinder::forEachRow(int64_t firstFrame, int64_t numFrames, const Visit& visit) {
    const auto findCost = [&](int64_t k) {
        const int64_t numPoints = batch->countPoints(firstFrame + k);
        return SystemCost{numPoints, POINT_TIME * static_cast<double>(numPoints)};
    };
    forEachSystem(workers, numFrames, findCost,
                  [&](int64_t k, const Team& team) { searchFrame(firstFrame + k, team, visit); });
}

void RowFinder::searchFrame(int64_t frame, const Team& team, const Visit& visit) {
    Scratch& own = scratches[team.first];
    const OpenSystem& system = own.system;
    batch->open(frame, own.system);
    if (system.getParticles().empty() || system.getSources().empty())
        return;
    own.tiling.build(team.workers, system.getPositions(), system.getLattice(), settings->points, system.getParticles(),
                     system.getSources(), settings->cutoff, ROWS_PER_TILE);
    const CellList& rows = own.tiling.getRows().cells;
    const double surelyNearest = findSurelyNearest(system.getLattice());
    const auto search = suitsFloat(own.tiling) ? &RowFinder::searchTile : &RowFinder::searchTileInDouble;
    const double nanoseconds = POINT_TIME * static_cast<double>(batch->countPoints(frame));
    team.workers.forEach(rows.getNumLeaves(), nanoseconds, [&](int64_t leaf, int worker) {
        (this->*search)(rows.getLeaf(leaf), {&own.tiling, surelyNearest, frame, team.first + worker, 0, {}, 0, 0},
                        visit);
    });
}

// A column's rank is its slot. For half of the pairs, a row takes the slots after its own.
void RowFinder::searchTile(const CellList::Cell& tile, FoundRow row, const Visit& visit) {
    Scratch& own = scratches[row.worker];
    const Tiling& tiling = *row.tiling;
    const Vec3 halfWidths = tile.bounds.getHalfWidths();
    const double scale = 1 / (tiling.getReach() + std::max({halfWidths[0], halfWidths[1], halfWidths[2]}));
    const Window window = tiling.makeWindow(tile.bounds, scale);
    own.walk.begin(tiling, tile.bounds, tiling.getReach());
    for (Run& run : own.walk.getRuns())
        run.begin = isHalf ? std::clamp(tile.begin, run.begin, run.end) : run.begin;
    const Columns columns =
        own.walk.collect(loops, tiling.getColumns().getArrays(), window, {true}, TileWalk::ignoreRun);
    for (int k = 0; k < columns.count; k++) {
        columns.ranks[k] = columns.labels[k];
        columns.labels[k] = tiling.getColumns().atoms[columns.ranks[k]];
    }

    row.candidates = own.reserve(columns.count);
    row.cutoff = settings->cutoff * scale;
    row.error = DISTANCE_ERROR + (tiling.getReach() - settings->cutoff) * scale;
    const auto limit = static_cast<float>((row.cutoff + row.error) * (row.cutoff + row.error));
    const Tiling::Side& rows = tiling.getRows();
    for (int slot = tile.begin; slot < tile.end; slot++) {
        if (columns.count > MANY_COLUMNS)
            InterruptScope::check();
        CandidateRow point = {{}, rows.keys[slot], isHalf ? slot + 1 : 0};
        for (int k = 0; k < 3; k++)
            point.x[k] = static_cast<float>((rows.cells.x[k][slot] - window.centre[k]) * scale);
        loops.findCandidates(columns, point, limit, row.candidates);
        row.atom = rows.atoms[slot];
        if (row.candidates.count > 0)
            visit(row);
    }
}

void RowFinder::searchTileInDouble(const CellList::Cell& tile, FoundRow row, const Visit& visit) {
    Scratch& own = scratches[row.worker];
    const PointSet& points = settings->points;
    // An error as large as the cutoff leaves every candidate in doubt.
    row.cutoff = row.error = 1;
    for (int slot = tile.begin; slot < tile.end; slot++) {
        InterruptScope::check();
        row.atom = row.tiling->getRows().atoms[slot];
        const std::vector<int>& atoms = own.walk.findAtoms(*row.tiling, row.atom);
        row.candidates = own.reserve(atoms.size());
        for (const int atom : atoms)
            if (points.getKey(atom) != points.getKey(row.atom) && (!isHalf || atom > row.atom))
                row.candidates.atoms[row.candidates.count++] = atom;
        std::fill_n(row.candidates.squares, row.candidates.count, 0.0F);
        visit(row);
    }
}

} // namespace DensityPlugin
