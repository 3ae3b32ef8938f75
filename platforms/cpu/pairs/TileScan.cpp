#include "TileScan.h"
#include "openmmdensity/Interrupt.h"
#include <algorithm>
#include <cmath>
#include <numeric>

namespace DensityPlugin {

namespace {

/** A tile has about this many rows to a cluster. */
constexpr int CLUSTER_SIZE = 24;
/** A bound on the rounding error of a distance between float coordinates of at most 1. */
constexpr double FLOAT_ERROR = 5e-7;
/** The same for a squared distance that is made of dot products, relative to the largest of them. */
constexpr double DOT_ERROR = 1e-6;
/** A tile with more columns looks for an interrupt before each cluster. */
constexpr int COLUMNS_PER_CHECK = 100'000;
/** Where the range is longer than the box, a tile holds at most this many images of columns. */
constexpr double MOST_IMAGES = 1 << 20;

/** Sorts by the upper 32 bits, which are at most `limit`, and keeps the order of equals. */
void sortByUpperHalf(std::vector<uint64_t>& items, std::vector<uint64_t>& spare, uint32_t limit) {
    constexpr int WIDEST_DIGIT = 10;
    const int bits = 32 - __builtin_clz(limit | 1);
    const int numPasses = (bits + WIDEST_DIGIT - 1) / WIDEST_DIGIT;
    const int width = (bits + numPasses - 1) / numPasses;
    const uint32_t mask = (1U << width) - 1;
    spare.resize(items.size());
    std::array<uint32_t, 1 << WIDEST_DIGIT> starts;
    for (int shift = 32; shift < 32 + bits; shift += width) {
        std::fill_n(starts.begin(), mask + 1, 0);
        for (const uint64_t item : items)
            starts[item >> shift & mask]++;
        std::exclusive_scan(starts.begin(), starts.begin() + mask + 1, starts.begin(), 0U);
        for (const uint64_t item : items)
            spare[starts[item >> shift & mask]++] = item;
        items.swap(spare);
    }
}

bool hasLowerShift(const Run& a, const Run& b) {
    return std::lexicographical_compare(a.shift, a.shift + 3, b.shift, b.shift + 3);
}

} // namespace

bool TileScan::canScan(const Tiling& tiling, double range) {
    const Lattice& lattice = tiling.getLattice();
    const double reach = tiling.widen(range);
    double numImages = tiling.getColumns().cells.size();
    for (int k = 0; k < lattice.getNumPeriodic(); k++)
        numImages *= 2 * std::floor(reach / lattice.getWidth(k) + 0.5) + 1;
    return !tiling.hasStrays() && (numImages <= MOST_IMAGES || lattice.hasSingleImage(reach / 2));
}

int TileScan::collect(const Tiling& newTiling, const Bounds& tile, double newRange, const char* newInBothSets,
                      int64_t mostColumns) {
    tiling = &newTiling;
    range = newRange;
    inBothSets = newInBothSets;
    const Vec3 halfWidths = tile.getHalfWidths();
    const double reach = tiling->widen(range);
    const int64_t capacity = walk.begin(*tiling, tile, reach);
    if (capacity > mostColumns)
        return -1;
    double longest = reach;
    for (const Run& run : walk.getRuns())
        longest = std::max(longest, reach + run.excess);
    window = tiling->makeWindow(tile, 1 / (longest + std::max({halfWidths[0], halfWidths[1], halfWidths[2]})), reach);
    extras.clear();
    if (std::vector<Run>& runs = walk.getRuns(); !std::is_sorted(runs.begin(), runs.end(), hasLowerShift))
        std::sort(runs.begin(), runs.end(), hasLowerShift);
    largestCapacity = std::max(largestCapacity, capacity);
    runEnds.clear();
    const auto noteRun = [&](const Run& run, int first, const Columns& added) {
        if (inBothSets != nullptr)
            rankRun(run, first, added);
        runEnds.push_back(added.count);
    };
    columns = walk.collect(loops, tiling->getColumns().getArrays(), window, {true, true}, noteRun);
    if (inBothSets == nullptr)
        columns.ranks = nullptr;
    return columns.count;
}

// Taking each pair once means taking the higher atoms and the row's own images of positive shift, which is one
// comparison of ranks.
void TileScan::rankRun(const Run& run, int first, const Columns& added) const {
    const bool isPositive = hasLowerShift(Run{}, run);
    for (int k = first; k < added.count; k++) {
        const int atom = tiling->getColumns().atoms[added.labels[k]];
        added.ranks[k] = inBothSets[atom] != 0 ? 2 * atom + (isPositive ? 1 : 0) : INT32_MAX;
    }
}

void TileScan::labelWithAtoms(bool sorted) {
    const int* atoms = tiling->getColumns().atoms.data();
    std::transform(columns.labels, columns.labels + columns.count, columns.labels,
                   [atoms](int slot) { return atoms[slot]; });
    if (sorted)
        sortColumns(true);
}

void TileScan::labelWithImages(bool sorted, Image* images) {
    const Image* wrapped = tiling->getColumns().images.data();
    int* labels = columns.labels;
    int place = 0;
    for (size_t run = 0; run < runEnds.size(); run++) {
        const double* shift = walk.getRuns()[run].shift;
        const std::array step = {static_cast<int>(shift[0]), static_cast<int>(shift[1]), static_cast<int>(shift[2])};
        for (const int end = runEnds[run]; place < end; place++) {
            const Image& own = wrapped[labels[place]];
            images[place] = {{own.shift[0] + step[0], own.shift[1] + step[1], own.shift[2] + step[2]}, own.atom};
            labels[place] = sorted ? own.atom : place;
        }
    }
    if (sorted)
        sortColumns(false);
    if (tiling->hasOwnRanges())
        findExtras(images);
}

double TileScan::getMargin() const {
    const double longest = tiling->hasOwnRanges() ? 1 / window.scale : range;
    return FLOAT_ERROR + (tiling->widen(longest) - longest) * window.scale;
}

// Every row reaches as far as the shortest range, so a column need add only what it has beyond that.
void TileScan::findExtras(const Image* images) {
    const double margin = getMargin() + FLOAT_ERROR;
    const double shortest = tiling->getShortestRange() * window.scale;
    extras.resize(columns.count + PADDING);
    for (int k = 0; k < columns.count; k++) {
        const double own = tiling->getOwnRange(images[columns.labels[k]].atom) * window.scale + margin;
        extras[k] = static_cast<float>(own * own * (1 + 4 * DOT_ERROR) - shortest * shortest);
    }
}

void TileScan::sortColumns(bool keepsAtoms) {
    const Columns from = columns;
    int lowest = INT32_MAX;
    int highest = 0;
    for (int k = 0; k < from.count; k++) {
        lowest = std::min(lowest, from.labels[k]);
        highest = std::max(highest, from.labels[k]);
    }
    order.resize(from.count);
    for (int k = 0; k < from.count; k++)
        order[k] = static_cast<uint64_t>(from.labels[k] - lowest) << 32 | k;
    sortByUpperHalf(order, spareOrder, std::max(highest - lowest, 0));

    Columns to = sortedStore.reset(from.count);
    to.count = from.count;
    if (from.ranks == nullptr)
        to.ranks = nullptr;
    const uint64_t* sorted = order.data();
    for (int k = 0; k < from.count; k++) {
        const auto place = static_cast<int>(sorted[k] & UINT32_MAX);
        to.x[0][k] = from.x[0][place];
        to.x[1][k] = from.x[1][place];
        to.x[2][k] = from.x[2][place];
        to.keys[k] = from.keys[place];
        to.labels[k] = keepsAtoms ? from.labels[place] : place;
        if (from.ranks != nullptr)
            to.ranks[k] = from.ranks[place];
    }
    columns = to;
}

// The clusters are the cells of a grid over the tile, as close to cubes as can be.
void TileScan::clusterRows(const std::vector<int>& slots) {
    const auto numRows = static_cast<int>(slots.size());
    const float* halfWidths = window.reach.halfWidths;
    std::array<int, 3> slices = {1, 1, 1};
    while (slices[0] * slices[1] * slices[2] * CLUSTER_SIZE < numRows) {
        int widest = 0;
        for (int k = 1; k < 3; k++)
            if (halfWidths[k] * slices[widest] > halfWidths[widest] * slices[k])
                widest = k;
        slices[widest]++;
    }
    std::array<float, 3> perLength;
    for (int k = 0; k < 3; k++)
        perLength[k] = static_cast<float>(slices[k] / (2 * halfWidths[k] + FLOAT_ERROR));

    const Tiling::Side& side = tiling->getRows();
    unsortedRows.resize(numRows);
    rowClusters.resize(numRows);
    clusterEnds.assign(slices[0] * slices[1] * slices[2] + 1, 0);
    for (int place = 0; place < numRows; place++) {
        Row& row = unsortedRows[place];
        const int slot = slots[place];
        const int atom = side.atoms[slot];
        row.key = side.keys[slot];
        row.lowestRank = inBothSets != nullptr && inBothSets[atom] != 0 ? 2 * atom + 1 : 0;
        row.slot = slot;
        int cluster = 0;
        for (int k = 0; k < 3; k++) {
            row.x[k] = static_cast<float>((side.cells.x[k][slot] - window.centre[k]) * window.scale);
            const auto slice = static_cast<int>((row.x[k] + halfWidths[k]) * perLength[k]);
            cluster = cluster * slices[k] + std::min(slice, slices[k] - 1);
        }
        rowClusters[place] = cluster;
        clusterEnds[cluster + 1]++;
    }
    std::partial_sum(clusterEnds.begin(), clusterEnds.end(), clusterEnds.begin());
    rows.resize(numRows);
    for (int k = 0; k < numRows; k++)
        rows[clusterEnds[rowClusters[k]]++] = unsortedRows[k];
}

void TileScan::narrow(Row* first, Row* end) {
    const bool hasOwnRanges = tiling->hasOwnRanges();
    const auto getCutoff = [&](const Row& row) {
        return (hasOwnRanges ? tiling->getOwnRange(tiling->getRows().atoms[row.slot]) : range) * window.scale;
    };
    double cutoff = getCutoff(*first);
    for (const Row* row = first; hasOwnRanges && row < end; row++)
        cutoff = std::max(cutoff, getCutoff(*row));
    const double margin = getMargin();
    Reach reach{{}, {}, static_cast<float>(cutoff + margin + FLOAT_ERROR)};
    float squaredDiagonal = 0;
    for (int k = 0; k < 3; k++) {
        float low = first->x[k];
        float high = low;
        for (const Row* row = first; row < end; row++) {
            low = std::min(low, row->x[k]);
            high = std::max(high, row->x[k]);
        }
        reach.centre[k] = (low + high) / 2;
        reach.halfWidths[k] = (high - low) / 2;
        squaredDiagonal += (high - low) * (high - low);
        for (Row* row = first; row < end; row++)
            row->x[k] -= reach.centre[k];
    }
    if (columns.count > COLUMNS_PER_CHECK)
        InterruptScope::check();
    nearby = nearbyStore.reset(columns.count);
    loops.narrowColumns(columns, reach, hasOwnRanges ? extras.data() : nullptr, nearby);

    const double rounding =
        (hasOwnRanges ? 2 : 1) * DOT_ERROR * std::pow(std::sqrt(squaredDiagonal) + reach.distance, 2);
    for (Row* row = first; row < end; row++)
        row->limit = static_cast<float>(std::pow(getCutoff(*row) + margin, 2) + rounding);
    doubt = static_cast<float>(first->limit - std::pow(std::max(cutoff - margin, 0.0), 2) + rounding);
}

} // namespace DensityPlugin
