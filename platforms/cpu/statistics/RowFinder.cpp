#include "RowFinder.h"
#include "openmmdensity/Interrupt.h"

namespace DensityPlugin {

namespace {

constexpr int ROWS_PER_TILE = 32;
/** A bound on the rounding error of a distance between float coordinates of at most 1. */
constexpr double DISTANCE_ERROR = 5e-7;
/** What a point takes at the least, in nanoseconds. */
constexpr double POINT_TIME = 100;
/** Threads share the tiles of a frame only if it has this many points, and they cannot each have a few frames. */
constexpr size_t FEWEST_SHARED_POINTS = 2000;
constexpr int64_t FRAMES_PER_WORKER = 2;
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
    hasOneSet = settings->points.hasOneSet();
    isHalf = half;
    gatherer.setPoints(settings->gathered);
}

void RowFinder::forEachRow(const Input& input, int64_t firstFrame, int64_t numFrames, const Visit& visit) {
    const size_t numPoints = settings->points.particles.size() + settings->points.sources.size();
    if (numFrames == 1 || (numFrames < FRAMES_PER_WORKER * workers.size() && numPoints >= FEWEST_SHARED_POINTS)) {
        for (int64_t frame = firstFrame; frame < firstFrame + numFrames; frame++)
            searchFrame(input, frame, workers, 0, visit);
    } else {
        workers.forEach(numFrames, POINT_TIME * static_cast<double>(numPoints * numFrames),
                        [&](int64_t k, int worker) { searchFrame(input, firstFrame + k, Workers(), worker, visit); });
    }
}

void RowFinder::searchFrame(const Input& input, int64_t frame, const Workers& team, int firstWorker,
                            const Visit& visit) {
    const PointSet& points = settings->points;
    Scratch& own = scratches[firstWorker];
    gatherer.gather(input, frame, own.positions);
    own.tiling.build(team, own.positions, input.getLattice(frame), points, points.particles,
                     hasOneSet ? points.particles : points.sources, settings->cutoff, ROWS_PER_TILE);
    const CellList& rows = own.tiling.getRows().cells;
    const double surelyNearest = findSurelyNearest(input.getLattice(frame));
    const auto search = suitsFloat(own.tiling) ? &RowFinder::searchTile : &RowFinder::searchTileInDouble;
    team.forEach(rows.getNumLeaves(), POINT_TIME * static_cast<double>(rows.size() + points.sources.size()),
                 [&](int64_t leaf, int worker) {
                     (this->*search)(rows.getLeaf(leaf),
                                     {&own.tiling, surelyNearest, frame, firstWorker + worker, 0, {}, 0, 0}, visit);
                 });
}

// A column's rank is its slot. For half of the pairs, a row takes the slots after its own.
void RowFinder::searchTile(const CellList::Cell& tile, FoundRow row, const Visit& visit) {
    Scratch& own = scratches[row.worker];
    const Tiling& tiling = *row.tiling;
    const Vec3 halfWidths = tile.bounds.getHalfWidths();
    const double scale = 1 / (tiling.getReach() + std::max({halfWidths[0], halfWidths[1], halfWidths[2]}));
    const Window window = tiling.makeWindow(tile.bounds, scale);
    tiling.findImagesOfTile(tile.bounds, tiling.getReach(), own.search);
    int64_t capacity = 0;
    for (Run& run : own.search.runs) {
        run.begin = isHalf ? std::clamp(tile.begin, run.begin, run.end) : run.begin;
        capacity += run.end - run.begin;
    }
    Columns columns = own.columns.reset(capacity);
    const PointArrays arrays = tiling.getColumns().getArrays();
    for (const Run& run : own.search.runs)
        if (run.begin < run.end)
            loops.addColumns(arrays, run, window, columns);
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
        const std::vector<int>& atoms = row.tiling->findAtoms(row.tiling->getPositions()[row.atom], own.search);
        row.candidates = own.reserve(atoms.size());
        for (const int atom : atoms)
            if (points.getKey(atom) != points.getKey(row.atom) && (!isHalf || atom > row.atom))
                row.candidates.atoms[row.candidates.count++] = atom;
        std::fill_n(row.candidates.squares, row.candidates.count, 0.0F);
        visit(row);
    }
}

} // namespace DensityPlugin
