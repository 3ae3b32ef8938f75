#include "Skin.h"
#include <numeric>
#include <utility>

namespace DensityPlugin {

namespace {

constexpr int SKIN_TILE_SIZE = 512;
/** No skin takes more memory. It needs about so much for each atom, and for each row besides its candidates. */
constexpr double MOST_BYTES = 128 << 20, ATOM_BYTES = 2 * sizeof(Vec3) + sizeof(SkinPoint), ROW_BYTES = 200;
/** A skin serves until atoms have moved by this part of it. The rest of a half is left for rounding. */
constexpr double LONGEST_DRIFT = 0.495;
/** In units of the cutoff: the most noise that this covers, the widest table, and a place beyond all of them. */
constexpr double MOST_NOISE = 1e-5, WIDEST_TABLE = 1e4;
constexpr float FAR_AWAY = 1e6;
/** A bound on the rounding error of a distance between moved points, relative to their largest coordinate. */
constexpr double POINT_ERROR = 6e-7;
constexpr int64_t ATOMS_PER_TASK = 4096;
/** What following an atom and filtering a row take, in nanoseconds. */
constexpr double ATOM_TIME = 4, ROW_TIME = 100;

SkinPoint toPoint(const Vec3& x, int label) {
    return {{static_cast<float>(x[0]), static_cast<float>(x[1]), static_cast<float>(x[2])}, label};
}

} // namespace

Skin::Skin(const Workers& workers, const ScanLoops& scanLoops) : workers(workers) {
    for (int worker = 0; worker < workers.size(); worker++)
        scratches.push_back({{TileScan(scanLoops), Arena(pool)}});
}

bool Skin::mayFit(const HostList& list) const {
    const double candidateBytes = lastEntries * std::pow(1 + SkinPolicy::THICKEST, 3) * sizeof(uint16_t);
    const auto numRows = static_cast<double>(list.countRows(0));
    return candidateBytes + ROW_BYTES * numRows + ATOM_BYTES * list.settings.points.numAtoms <= MOST_BYTES;
}

bool Skin::prepare(const HostList& list, SystemScheduler& scheduler) {
    const bool isSingle = list.getNumSystems() == 1 && list.countSharedAtoms() > 0;
    if (!isSingle || list.countRows(0) == 0 || !mayFit(list)) {
        drop();
        previous = std::vector<Vec3>();
        return false;
    }
    list.open(0, host);
    const bool isSameBox = box == host.getLattice().getBox();
    box = host.getLattice().getBox();
    if (!isSameBox && thickness > 0) {
        policy.noteEnd();
        drop();
    }
    const bool isFirst = previous.empty();
    const auto [step, drift] = followAtoms(list.settings.cutoff);
    if (thickness > 0 && drift > LONGEST_DRIFT * thickness) {
        policy.noteEnd();
        thickness = 0;
    }
    if (thickness == 0) {
        const double wanted = policy.chooseThickness(isFirst || !isSameBox ? INFINITY : step);
        if (wanted == 0 || !build(list, scheduler, wanted)) {
            if (wanted > 0)
                policy.noteEnd();
            drop();
            return false;
        }
    }
    policy.noteUse();
    return true;
}

void Skin::drop() {
    thickness = 0;
    tiles.clear();
    reference = std::vector<Vec3>();
    moves = std::vector<SkinPoint>();
    pool.clear();
}

Skin::Moves Skin::followAtoms(double cutoff) {
    const std::vector<Vec3>& positions = host.getPositions();
    previous.resize(positions.size());
    const double scale = 1 / cutoff;
    const bool hasSkin = thickness > 0;
    Moves squares = {0, 0};
    std::mutex mutex;
    const auto follow = [&](const std::vector<int>& atoms) {
        const auto count = static_cast<int64_t>(atoms.size());
        const double nanoseconds = ATOM_TIME * static_cast<double>(count);
        workers.forEachRange(count, ATOMS_PER_TASK, nanoseconds, [&](int64_t begin, int64_t end, int) {
            Moves own = {0, 0};
            for (int64_t k = begin; k < end; k++) {
                const int atom = atoms[k];
                const Vec3 step = (positions[atom] - std::exchange(previous[atom], positions[atom])) * scale;
                own.step = std::max(own.step, step.dot(step));
                if (hasSkin) {
                    const Vec3 drift = (positions[atom] - reference[atom]) * scale;
                    own.drift = std::max(own.drift, drift.dot(drift));
                    moves[atom] = toPoint(own.drift < 1 ? drift : Vec3(), 0);
                }
            }
            const std::lock_guard<std::mutex> lock(mutex);
            squares = {std::max(squares.step, own.step), std::max(squares.drift, own.drift)};
        });
    };
    follow(host.getParticles());
    if (&host.getSources() != &host.getParticles())
        follow(host.getSources());
    return {std::sqrt(squares.step), std::sqrt(squares.drift)};
}

bool Skin::build(const HostList& list, SystemScheduler& scheduler, double newThickness) {
    const NeighborSettings& settings = list.settings;
    const double range = settings.cutoff * (1 + newThickness);
    pool.release();
    for (Scratch& own : scratches)
        own.arena.reset();
    std::atomic<bool> suits = true;
    scheduler.forEach(list, {0}, range, SKIN_TILE_SIZE, [&](TiledSystem& system) {
        Tiling& tiling = system.tiling;
        suits = TileScan::canScan(tiling, range) && tiling.widen(range) - range < MOST_NOISE * settings.cutoff &&
                tiling.listImages(system.team.workers, range);
        tiles.resize(tiling.getRows().cells.getNumLeaves());
        system.forEachTile([&](int leaf, int worker) {
            if (suits && !buildTile(settings, system, range, leaf, scratches[worker]))
                suits = false;
        });
    });
    reference = previous;
    moves.assign(previous.size(), {});
    thickness = suits ? newThickness : 0;
    return suits;
}

bool Skin::buildTile(const NeighborSettings& settings, const TiledSystem& system, double range, int leaf,
                     Scratch& own) {
    const Tiling& tiling = system.tiling;
    const CellList::Cell& cell = system.getTile(leaf);
    const int numRows = cell.end - cell.begin;
    const char* inBothSets = settings.half ? settings.inBothSets.data() : nullptr;
    const int numColumns = own.scan.collect(tiling, cell.bounds, range, inBothSets, int64_t{2} * UINT16_MAX);
    const int size = numColumns + numRows;
    if (numColumns < 0 || size > UINT16_MAX || pool.getTakenBytes() > MOST_BYTES)
        return false;

    const ImageTable table = {own.arena.allocate<Image>(size), growTo(own.positions, size)};
    own.scan.labelWithImages(true, table.images);
    std::copy_n(tiling.getRows().images.begin() + cell.begin, numRows, table.images + numColumns);
    table.gatherPositions(tiling.getPositions(), size);
    auto* points = own.arena.allocate<SkinPoint>(size);
    const double scale = 1 / settings.cutoff;
    const Vec3 diagonal = (cell.bounds.high - cell.bounds.low) * scale;
    const double width = std::max({diagonal[0], diagonal[1], diagonal[2]}) + 2;
    if (width > WIDEST_TABLE)
        return false;
    for (int place = 0; place < size; place++)
        points[place] =
            toPoint(table.getVector(tiling.getLattice(), numColumns, place) * scale, table.images[place].atom);

    auto* rows = own.arena.allocate<Row>(numRows);
    const double error = POINT_ERROR * width + 4 * (tiling.widen(range) - range) * scale;
    tiles[leaf] = {table.images, points, rows, size, numRows, static_cast<float>(error * (2 + error))};
    own.slots.resize(numRows);
    std::iota(own.slots.begin(), own.slots.end(), cell.begin);
    own.scan.forEachRow(
        own.slots, [&](int room) { return growTo(own.labels, room); },
        [&](const ScannedRow& row) {
            std::fill_n(row.labels + row.length, loops.width, size);
            const int padded = (row.length + loops.width - 1) & -loops.width;
            auto* candidates = own.arena.allocate<uint16_t>(padded);
            std::copy_n(row.labels, padded, candidates);
            *rows++ = {candidates, row.length, tiling.getRows().cells.members[row.slot],
                       numColumns + row.slot - cell.begin};
        });
    return true;
}

void Skin::filter(HostList& list, std::vector<Own<TileLister>>& listers) {
    const double nanoseconds = ROW_TIME * static_cast<double>(list.countRows(0));
    workers.forEach(static_cast<int64_t>(tiles.size()), nanoseconds, [&](int64_t tile, int worker) {
        TileLister& lister = listers[worker];
        lister.kept.push_back(filterTile(list, tiles[tile], lister.arena, scratches[worker]));
    });
}

KeptTile Skin::filterTile(HostList& list, const Tile& tile, Arena& arena, Scratch& own) const {
    const NeighborSettings& settings = list.settings;
    const bool hasImages = list.fields.any() || settings.hasTypes();
    const bool keepsPositions = list.fields.distances || list.fields.vectors;
    const ImageTable table = {tile.images,
                              keepsPositions ? arena.allocate<Vec3>(tile.size) : growTo(own.positions, tile.size)};
    bool hasPositions = keepsPositions;
    if (hasPositions)
        table.gatherPositions(host.getPositions(), tile.size);
    for (int k = 0; k < tile.numRows; k++)
        __builtin_prefetch(host.getOffset(tile.rows[k].member) + 1, 1);
    SkinPoint* moved = growTo(own.moved, tile.size + 1);
    loops.movePoints(tile.points, tile.size, moves.data(), !hasImages, moved);
    moved[tile.size] = {{FAR_AWAY, 0, 0}, 0};

    auto* kept = arena.allocate<KeptTile::Row>(tile.numRows);
    int64_t total = 0;
    for (int k = 0; k < tile.numRows; k++) {
        const Row& row = tile.rows[k];
        const int padded = (row.length + loops.width - 1) & -loops.width;
        int* labels = arena.reserve<int>(padded);
        auto [length, isCertain] =
            loops.filterRow(moved, moved[row.origin], row.candidates, padded, tile.doubt, labels);
        if (!isCertain) {
            length = row.length;
            std::copy_n(row.candidates, length, labels);
        }
        if (!isCertain || settings.hasTypes()) {
            if (!std::exchange(hasPositions, true))
                table.gatherPositions(host.getPositions(), tile.size);
            table.findSquares(host.getLattice(), row.origin, labels, length, growTo(own.squares, length));
            length = table.applyCutoffs(settings, row.origin, labels, length, own.squares.data());
            if (!hasImages)
                std::transform(labels, labels + length, labels, [&](int place) { return table.images[place].atom; });
        }
        arena.commit<int>(length);
        int64_t* offset = host.getOffset(row.member);
        offset[1] = length;
        total += length;
        kept[k] = {offset, labels, length, row.origin};
    }
    list.addEntries(total);
    return {0, hasImages ? table : ImageTable(), kept, tile.numRows, tile.size};
}

} // namespace DensityPlugin
