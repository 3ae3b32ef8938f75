#include "CpuSteps.h"

namespace DensityPlugin {

namespace {

/** The rows in a tile. Without a cutoff each tile copies every column, so tiles are larger. */
constexpr int SHORT_RANGED_TILE = 24, LONG_RANGED_TILE = 64;
constexpr int ATOMS_PER_TASK = 1024;
/** A distance this many times the noise of wrapped coordinates has the digits that the CPU platform promises. */
constexpr double CLOSEST_IN_NOISES = 1e8;
/** Pairs wait until there are so many, which leaves room for those of one more chunk. */
constexpr int ENOUGH_ENTRIES = 768;
static_assert(ENOUGH_ENTRIES + 2 * TileWalk::CHUNK + PADDING <= VectorRoutine::CAPACITY);
/** In nanoseconds, for one operation on one entry, and for finding a pair. */
constexpr double OPERATION_TIME = 0.2, PAIR_TIME = 1;

} // namespace

/** One thread's sums of one tile. */
class CpuSteps::TileSums {
public:
    TileSums(const FormulaLoops& loops, const VectorRoutine& routine, const Tiling& tiling, const CellList::Cell& tile,
             int numOutputs, Scratch& own)
        : loops(loops), routine(routine), tiling(tiling), tile(tile), numOutputs(numOutputs), own(own),
          workspace(routine.prepare(own.workspace, entries)) {
        entries.atoms = own.atoms.data();
        own.segments.clear();
        own.sums.assign(static_cast<size_t>(tile.end - tile.begin) * numOutputs, 0);
        own.isSure.assign(tile.end - tile.begin, tiling.hasStrays() ? 0 : 1);
    }

    void compute(const StepFrame& frame) {
        if (!tiling.hasStrays())
            addChunks(frame.settings.range, frame.settings.numbers.threshold);
        flush();
        for (int slot = tile.begin; slot < tile.end; slot++)
            if (own.isSure[slot - tile.begin] == 0)
                addExactly(slot, frame.settings.numbers.threshold);
        flush();
        for (int slot = tile.begin; slot < tile.end; slot++)
            std::copy_n(getSums(slot), numOutputs,
                        frame.getRecord(tiling.getRows().atoms[slot]) + routine.step.firstSlot);
    }

private:
    double* getSums(int slot) const { return &own.sums[static_cast<size_t>(slot - tile.begin) * numOutputs]; }

    void addChunks(double range, double threshold) {
        const bool hasCutoff = std::isfinite(range);
        const double reach = tiling.getReach();
        const PairFilter filter = {threshold,
                                   hasCutoff ? reach * reach - threshold : 0,
                                   std::pow(CLOSEST_IN_NOISES * tiling.getNoise(), 2),
                                   hasCutoff || tiling.getLattice().getNumPeriodic() == 0 ? nullptr
                                                                                          : &tiling.getPlainLattice(),
                                   routine.readsVectors,
                                   routine.readsColumns};
        constexpr ptrdiff_t STRIDE = 2 * TileWalk::CHUNK + PADDING;
        own.coordinates.resize(3 * STRIDE);
        own.labels.resize(2 * STRIDE);
        double* x = own.coordinates.data();
        DoubleColumns columns = {{x, x + STRIDE, x + 2 * STRIDE}, own.labels.data(), own.labels.data() + STRIDE, 0};

        const Tiling::Side &rows = tiling.getRows(), &side = tiling.getColumns();
        const PointArrays arrays = side.getArrays();
        const auto copyInDouble = [&](const Run& run, int first, const Columns& found) {
            for (int k = first; k < found.count; k++) {
                const int slot = found.labels[k];
                for (int axis = 0; axis < 3; axis++)
                    columns.x[axis][k] = arrays.x[axis][slot] + run.offset[axis];
                columns.keys[k] = found.keys[k];
                columns.atoms[k] = side.atoms[slot];
            }
        };
        const auto pairWithRows = [&](const Columns& found) {
            columns.count = found.count;
            std::fill_n(columns.keys + found.count, loops.width, NO_KEY);
            for (int slot = tile.begin; slot < tile.end; slot++) {
                const double row[3] = {rows.cells.x[0][slot], rows.cells.x[1][slot], rows.cells.x[2][slot]};
                const int first = entries.count;
                // The key of a probe is also that of a foreign image.
                if (!loops.addPairs(columns, row, std::min(rows.keys[slot], TileWalk::FOREIGN_KEY - 1), filter,
                                    entries))
                    own.isSure[slot - tile.begin] = 0;
                endRow(slot, first);
            }
        };
        const Vec3 halfWidths = tile.bounds.getHalfWidths();
        const double scale = hasCutoff ? 1 / (reach + std::max({halfWidths[0], halfWidths[1], halfWidths[2]})) : 0;
        own.walk.begin(tiling, tile.bounds, reach);
        own.walk.forEachChunk(loops, arrays, tiling.makeWindow(tile.bounds, scale), {true, true}, copyInDouble,
                              pairWithRows);
    }

    void addExactly(int slot, double threshold) {
        std::fill_n(getSums(slot), numOutputs, 0);
        own.walk.forEachExactPairs(loops, tiling, tiling.getRows().atoms[slot], true, [&](const auto& pairs) {
            const int first = entries.count;
            for (int k = 0; k < pairs.size; k++) {
                for (int axis = 0; axis < 3; axis++)
                    entries.vectors[axis][entries.count] = pairs.vectors[axis][k];
                entries.squares[entries.count] = pairs.squares[k];
                entries.atoms[entries.count] = pairs.atoms[k];
                entries.count += pairs.squares[k] < threshold ? 1 : 0;
            }
            endRow(slot, first);
        });
    }

    /** The entries from `first` on are a row's. Their last vector is filled up with pairs that are read but not added.
     */
    void endRow(int slot, int first) {
        if (entries.count == first)
            return;
        const int atom = tiling.getRows().atoms[slot];
        own.segments.push_back({first, entries.count, atom, getSums(slot)});
        if (routine.readsColumns)
            std::fill_n(entries.atoms + entries.count, loops.width, atom);
        entries.count = (entries.count + loops.width - 1) & -loops.width;
        if (entries.count >= ENOUGH_ENTRIES)
            flush();
    }

    void flush() {
        own.segments.push_back({INT32_MAX, INT32_MAX, 0, nullptr});
        loops.run(routine.step, entries, own.segments.data(), workspace);
        own.segments.clear();
        entries.count = 0;
    }

    const FormulaLoops& loops;
    const VectorRoutine& routine;
    const Tiling& tiling;
    const CellList::Cell& tile;
    int numOutputs;
    Scratch& own;
    Entries entries{};
    double* workspace;
};

const Tiling& CpuSteps::arrange(const Step& step, const StepFrame& frame) {
    const DensitySettings& settings = frame.settings;
    Tiling& tiling = tilings[{step.rows, *step.columns}];
    if (!built.emplace(step.rows, *step.columns).second)
        return tiling;
    const std::vector<int>&rows = frame.getAtoms(step.rows), &columns = frame.getAtoms(*step.columns);
    // Few rows make small tiles, so that there are tasks for every thread.
    const int tileSize = std::isfinite(settings.range)
                             ? SHORT_RANGED_TILE
                             : std::clamp(static_cast<int>(rows.size()) / 16, 8, LONG_RANGED_TILE);
    tiling.build(workers, frame.positions, frame.lattice, settings.points, rows, rows == columns ? rows : columns,
                 settings.range, tileSize);
    return tiling;
}

void CpuSteps::runOnAtoms(const VectorRoutine& routine, const std::vector<int>& atoms) {
    const auto count = static_cast<int64_t>(atoms.size());
    const double nanoseconds = OPERATION_TIME * static_cast<double>(count * routine.step.numLines);
    workers.forEachRange(count, ATOMS_PER_TASK, nanoseconds, [&](int64_t begin, int64_t end, int worker) {
        Scratch& own = scratches[worker];
        Entries entries{};
        double* workspace = routine.prepare(own.workspace, entries);
        entries.atoms = own.atoms.data();
        entries.count = static_cast<int>(end - begin);
        std::fill_n(std::copy(&atoms[begin], &atoms[end - 1] + 1, entries.atoms), loops.width, atoms[begin]);
        loops.run(routine.step, entries, nullptr, workspace);
    });
}

void CpuSteps::run(const Step& step, const StepFrame& frame) {
    const VectorRoutine routine(step, frame);
    scratches.resize(workers.size());
    for (Scratch& scratch : scratches)
        scratch.atoms.resize(VectorRoutine::CAPACITY);
    if (!step.columns)
        return runOnAtoms(routine, frame.getAtoms(step.rows));
    const Tiling& tiling = arrange(step, frame);
    const CellList& rows = tiling.getRows().cells;
    const double pairs = static_cast<double>(rows.size()) * tiling.getColumns().cells.size();
    workers.forEach(rows.getNumLeaves(), PAIR_TIME * pairs, [&](int64_t leaf, int worker) {
        TileSums(loops, routine, tiling, rows.getLeaf(leaf), step.countOutputs(), scratches[worker]).compute(frame);
    });
}

} // namespace DensityPlugin
