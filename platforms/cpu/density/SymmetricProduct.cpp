#include "SymmetricProduct.h"
#include "openmmdensity/Interrupt.h"
#include <cmath>
#include <limits>

namespace DensityPlugin {

namespace {

/** Float is trusted with distances down to this part of a tile's half width. */
constexpr double CLOSEST = 1.0 / 128;
/** The columns that are converted between two looks for an interrupt. */
constexpr int COLUMNS_PER_CHECK = 1 << 15;

} // namespace

void SymmetricProduct::compute(const Workers& workers, const Frame& frame) {
    const CellList& cells = frame.tiling.getRows().cells;
    totals.assign(cells.size(), 0);
    states.assign(cells.size(), State::Accurate);
    scratches.resize(workers.size());
    workers.forEach(cells.getNumLeaves(), 0.1 * cells.size() * cells.size(),
                    [&](int64_t leaf, int worker) { computeTile(frame, cells.getLeaf(leaf), scratches[worker]); });
}

double SymmetricProduct::getLogarithm(int slot) const {
    if (states[slot] == State::Coincident)
        return -std::numeric_limits<double>::infinity();
    return static_cast<double>(totals[slot]) * (M_LN2 / LOG_STEPS / 2);
}

void SymmetricProduct::mark(int slot, State state) {
    const std::lock_guard<std::mutex> lock(getLock(slot));
    states[slot] = std::max(states[slot], state);
}

void SymmetricProduct::computeTile(const Frame& frame, const CellList::Cell& tile, Scratch& scratch) {
    const PointArrays arrays = frame.tiling.getRows().getArrays();
    Window window = frame.tiling.makeWindow(tile.bounds, frame.scale);
    window.images = frame.images;
    const double size = frame.tiling.getFloatSize(tile.bounds) * frame.scale;
    const double leastMean = findLeastMeanLogarithm(size);
    const double closest = std::max(size * CLOSEST, 1 / FLOAT_SPAN);
    const auto leastSquare = static_cast<float>(closest * closest);

    Columns columns = scratch.store.reset(CHUNK);
    columns.labels = nullptr;
    frame.loops.addColumns(arrays, {tile.begin, tile.end, {}, {}}, window, columns);
    const int numRows = columns.count;
    scratch.rows.resize(numRows);
    for (int k = 0; k < numRows; k++) {
        const float far = std::numeric_limits<float>::max();
        scratch.rows[k] = {{columns.x[0][k], columns.x[1][k], columns.x[2][k]}, columns.keys[k], 0, 0, far, far, {1}};
    }
    frame.loops.multiply(window, columns, scratch.rows.data(), numRows);

    // Points at one place share a tile, unless they are so many that they fill several.
    const auto coincide = [&, &atoms = frame.tiling.getRows().atoms](int a, int b) {
        return a != b && frame.positions[atoms[a]] == frame.positions[atoms[b]];
    };
    bool isPile = numRows > 1;
    for (int slot = tile.begin; slot < tile.end; slot++) {
        isPile = isPile && (slot == tile.begin || coincide(slot, tile.begin));
        for (int other = tile.begin; other < tile.end && scratch.rows[slot - tile.begin].nearest == 0; other++)
            if (coincide(slot, other)) {
                mark(slot, State::Coincident);
                break;
            }
    }

    const int numSlots = frame.tiling.getRows().cells.size();
    for (int begin = tile.end, end = 0; begin < numSlots; begin = end) {
        if (begin % COLUMNS_PER_CHECK == 0)
            InterruptScope::check();
        end = std::min(numSlots, (begin / CHUNK + 1) * CHUNK);
        columns.count = 0;
        frame.loops.addColumns(arrays, {begin, end, {}, {}}, window, columns);
        frame.loops.multiplyBothWays(window, columns, scratch.rows.data(), numRows,
                                     {scratch.whole.data(), scratch.steps.data(), scratch.nearest.data()});
        for (int k = 0; k < columns.count; k++) {
            const bool isSound = scratch.nearest[k] > leastSquare && scratch.whole[k] >= leastMean * numRows;
            if (isSound)
                continue;
            if (isPile && coincide(begin + k, tile.begin))
                mark(begin + k, State::Coincident);
            else if (!redoColumn(frame, tile, begin + k, k, scratch))
                mark(begin + k, State::Spoiled);
        }
        const std::lock_guard<std::mutex> lock(getLock(begin));
        for (int k = 0; k < end - begin; k++)
            totals[begin + k] += int64_t{scratch.whole[k]} * LOG_STEPS + scratch.steps[k];
    }

    for (int slot = tile.begin; slot < tile.end; slot++) {
        const DensityRow& row = scratch.rows[slot - tile.begin];
        const double logarithm = std::log2(row.sum[0]) + row.sum[1];
        const std::lock_guard<std::mutex> lock(getLock(slot));
        if (row.nearest > leastSquare && std::isfinite(logarithm) &&
            !(logarithm < leastMean * (numSlots - tile.begin - 1)))
            totals[slot] += static_cast<int64_t>(logarithm * LOG_STEPS);
        else
            states[slot] = std::max(states[slot], State::Spoiled);
    }
}

bool SymmetricProduct::redoColumn(const Frame& frame, const CellList::Cell& tile, int slot, int column,
                                  Scratch& scratch) {
    const Tiling::Side& side = frame.tiling.getRows();
    double logarithm = 0;
    for (int k = tile.begin; k < tile.end; k++) {
        const Vec3 vector =
            frame.lattice.nearestImage(frame.positions[side.atoms[slot]] - frame.positions[side.atoms[k]]) *
            frame.scale;
        const double square = vector.dot(vector);
        float& nearest = scratch.rows[k - tile.begin].nearest;
        nearest = std::min(nearest, static_cast<float>(square));
        logarithm += std::log2(square);
    }
    if (!std::isfinite(logarithm))
        return false;
    const double whole = std::floor(logarithm);
    scratch.whole[column] = static_cast<int>(whole);
    scratch.steps[column] = static_cast<int>((logarithm - whole) * LOG_STEPS);
    return true;
}

} // namespace DensityPlugin
