#include "TileLister.h"
#include "openmmdensity/Interrupt.h"
#include "support/Memory.h"
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace DensityPlugin {

namespace {

/** A tile has about this many rows to a cluster. */
constexpr int CLUSTER_SIZE = 24;
/** A bound on the rounding error of a distance between float coordinates of at most 1. */
constexpr double FLOAT_ERROR = 5e-7;
/** The same for a squared distance that is made of dot products, relative to the largest of them. */
constexpr double DOT_ERROR = 1e-6;
/** The pairs that are tried between two looks for an interrupt. */
constexpr size_t PAIRS_PER_CHECK = 100'000;
/** No row has this key. */
constexpr int FOREIGN_KEY = INT32_MAX;

/** Sorts by the upper 32 bits, which are below `limit`, and keeps the order of equals. */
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

Vec3 TileLister::findWrappingShift(const Vec3& x) const {
    const Vec3 counts = frame.tiling.countCells(x);
    const Box& shifts = frame.lattice.getBasisShifts();
    return -(shifts[0] * counts[0] + shifts[1] * counts[1] + shifts[2] * counts[2]);
}

void TileLister::collect(const CellList::Cell& tile) {
    const Vec3 halfWidths = tile.bounds.getHalfWidths();
    const double reach = frame.tiling.getReach();
    window =
        frame.tiling.makeWindow(tile.bounds, 1 / (reach + std::max({halfWidths[0], halfWidths[1], halfWidths[2]})));

    frame.tiling.findImages(tile.bounds, search);
    if (!std::is_sorted(search.runs.begin(), search.runs.end(), hasLowerShift))
        std::sort(search.runs.begin(), search.runs.end(), hasLowerShift);
    int64_t capacity = 0;
    for (const Run& run : search.runs)
        capacity += run.end - run.begin;
    if (capacity > Limits::rowLength)
        fail("a particle has about ", capacity, " neighbors, and the limit is ", Limits::rowLength, "; ",
             Remedy::neighbors);
    columns = collectedStore.reset(capacity);
    if (!frame.settings.half)
        columns.ranks = nullptr;
    runEnds.clear();
    const PointArrays arrays = frame.tiling.getColumns().getArrays();
    for (const Run& run : search.runs) {
        const int first = columns.count;
        frame.loops.addColumns(arrays, run, window, columns);
        describeRun(run, first);
        runEnds.push_back(columns.count);
    }
}

// These are the rules of PairJudge. Without groups an atom pairs with its own images. A half list takes the higher
// atoms and the row's own images of positive shift, which is one comparison of ranks.
void TileLister::describeRun(const Run& run, int first) {
    const bool isPositive = hasLowerShift(Run{}, run);
    if (frame.settings.points.groups.empty() && (isPositive || hasLowerShift(run, Run{})))
        std::fill(columns.keys + first, columns.keys + columns.count, FOREIGN_KEY);
    const int* atoms = frame.tiling.getColumns().atoms.data();
    std::transform(columns.labels + first, columns.labels + columns.count, columns.labels + first,
                   [atoms](int slot) { return atoms[slot]; });
    for (int k = first; frame.settings.half && k < columns.count; k++) {
        const int atom = columns.labels[k];
        columns.ranks[k] = frame.settings.inBothSets[atom] != 0 ? 2 * atom + (isPositive ? 1 : 0) : INT32_MAX;
    }
}

void TileLister::sortColumns() {
    const Columns from = columns;
    order.resize(from.count);
    for (int k = 0; k < from.count; k++)
        order[k] = static_cast<uint64_t>(from.labels[k]) << 32 | k;
    sortByUpperHalf(order, spareOrder, frame.settings.points.numAtoms);

    Columns to = sortedStore.reset(from.count);
    to.count = from.count;
    if (from.ranks == nullptr)
        to.ranks = nullptr;
    for (int k = 0; k < from.count; k++) {
        const auto source = static_cast<uint32_t>(order[k]);
        to.x[0][k] = from.x[0][source];
        to.x[1][k] = from.x[1][source];
        to.x[2][k] = from.x[2][source];
        to.keys[k] = from.keys[source];
        to.labels[k] = static_cast<int>(order[k] >> 32);
        if (from.ranks != nullptr)
            to.ranks[k] = from.ranks[source];
    }
    columns = to;
}

void TileLister::labelWithImages() {
    images.resize(columns.count);
    for (int k = 0, run = 0; k < columns.count; k++) {
        while (k >= runEnds[run])
            run++;
        const double* shift = search.runs[run].shift;
        images[k].shift = Vec3(shift[0], shift[1], shift[2]);
    }
    imageAtoms.resize(columns.count);
    for (int k = 0; k < columns.count; k++) {
        const auto label = static_cast<int>(order[k] & UINT32_MAX);
        imageAtoms[label] = std::exchange(columns.labels[k], label);
        Image& image = images[label];
        image.x = frame.positions[imageAtoms[label]];
        image.shift += findWrappingShift(image.x);
    }
}

// The clusters are the cells of a grid over the tile, as close to cubes as can be.
void TileLister::clusterRows(const CellList::Cell& tile) {
    const int numRows = tile.end - tile.begin;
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

    const Tiling::Side& side = frame.tiling.getRows();
    unsortedRows.resize(numRows);
    rowClusters.resize(numRows);
    clusterEnds.assign(slices[0] * slices[1] * slices[2] + 1, 0);
    for (int slot = tile.begin; slot < tile.end; slot++) {
        Row& row = unsortedRows[slot - tile.begin];
        const int atom = side.atoms[slot];
        row.key = side.keys[slot];
        row.lowestRank = frame.settings.half && frame.settings.inBothSets[atom] != 0 ? 2 * atom + 1 : 0;
        row.slot = slot;
        int cluster = 0;
        for (int k = 0; k < 3; k++) {
            row.x[k] = static_cast<float>((side.cells.x[k][slot] - window.centre[k]) * window.scale);
            const auto slice = static_cast<int>((row.x[k] + halfWidths[k]) * perLength[k]);
            cluster = cluster * slices[k] + std::min(slice, slices[k] - 1);
        }
        rowClusters[slot - tile.begin] = cluster;
        clusterEnds[cluster + 1]++;
    }
    std::partial_sum(clusterEnds.begin(), clusterEnds.end(), clusterEnds.begin());
    rows.resize(numRows);
    for (int k = 0; k < numRows; k++)
        rows[clusterEnds[rowClusters[k]]++] = unsortedRows[k];
}

void TileLister::narrow(Row* first, Row* end) {
    const double cutoff = frame.settings.cutoff * window.scale;
    const double margin = FLOAT_ERROR + (frame.tiling.getReach() - frame.settings.cutoff) * window.scale;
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
    nearby = nearbyStore.reset(columns.count);
    frame.loops.narrowColumns(columns, reach, nearby);

    const double rounding = DOT_ERROR * std::pow(std::sqrt(squaredDiagonal) + reach.distance, 2);
    limit = static_cast<float>(std::pow(cutoff + margin, 2) + rounding);
    doubt = static_cast<float>(limit - std::pow(std::max(cutoff - margin, 0.0), 2) + rounding);
}

template <class Visit>
void TileLister::forEachRow(const CellList::Cell& tile, Visit&& visit) {
    if (!frame.usesFloat) {
        for (int slot = tile.begin; slot < tile.end; slot++) {
            labels = frame.tiling.findAtoms(frame.positions[frame.tiling.getRows().atoms[slot]], search);
            found = labels.data();
            visit(slot, static_cast<int>(labels.size()), false);
        }
        return;
    }
    clusterRows(tile);
    int first = 0;
    for (const int end : clusterEnds) {
        if (end > first)
            narrow(rows.data() + first, rows.data() + end);
        if (static_cast<size_t>(columns.count) > PAIRS_PER_CHECK)
            InterruptScope::check();
        for (; first < end; first++) {
            const ListedRow row = frame.loops.listNeighbors(nearby, rows[first], limit, found);
            visit(rows[first].slot, row.length, row.length == 0 || (row.slack > doubt && !frame.settings.hasTypes()));
        }
    }
}

template <class Visit>
void TileLister::judgeRow(int slot, int length, Visit&& visit) {
    candidates.assign(found, found + length);
    if (!std::is_sorted(candidates.begin(), candidates.end()))
        std::sort(candidates.begin(), candidates.end());
    candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
    const int i = frame.tiling.getRows().atoms[slot];
    size_t work = 0;
    for (const int j : candidates) {
        frame.judge.forEachImage(i, j, frame.positions[i], frame.positions[j],
                                 [&](const Vec3& shift, const Vec3& vector) { visit(j, shift, vector); });
        if ((work += frame.judge.getNumImages()) > PAIRS_PER_CHECK) {
            InterruptScope::check();
            work = 0;
        }
    }
}

void TileLister::makeRoom(int64_t numLabels) {
    labels.resize(std::max<size_t>(labels.size(), numLabels + PADDING));
    found = labels.data();
}

KeptRows TileLister::count(const CellList::Cell& tile, int64_t mostKept) {
    // The lengths are scattered, and a store that misses the cache holds up all the later ones.
    for (int slot = tile.begin; slot < tile.end; slot++)
        __builtin_prefetch(frame.system.getOffset(frame.tiling.getRows().cells.members[slot]) + 1, 1);
    bool isKept = false;
    if (frame.usesFloat) {
        collect(tile);
        const int64_t mostEntries = int64_t{columns.count} * (tile.end - tile.begin);
        isKept = mostEntries < mostKept;
        if (isKept)
            sortColumns();
        makeRoom(isKept ? mostEntries : columns.count);
    }
    KeptRows kept;
    kept.members.reserve(isKept ? tile.end - tile.begin : 0);
    forEachRow(tile, [&](int slot, int numFound, bool isCertain) {
        int64_t length = isCertain ? numFound : 0;
        if (!isCertain)
            judgeRow(slot, numFound, [&](int j, const Vec3&, const Vec3&) {
                if (isKept)
                    found[length] = j;
                length++;
            });
        const int member = frame.tiling.getRows().cells.members[slot];
        frame.system.setLength(member, length);
        if (isKept) {
            kept.members.push_back(member);
            found += length;
        }
    });
    if (isKept)
        kept.indices.assign(labels.data(), found);
    return kept;
}

void TileLister::fill(const CellList::Cell& tile, bool hasFields, const HostEntries& entries) {
    const bool hasImages = frame.usesFloat && hasFields;
    if (frame.usesFloat) {
        collect(tile);
        sortColumns();
        makeRoom(columns.count);
    }
    if (hasImages)
        labelWithImages();
    const Tiling::Side& side = frame.tiling.getRows();
    forEachRow(tile, [&](int slot, int numFound, bool isCertain) {
        int64_t entry = frame.system.getStart(side.cells.members[slot]);
        if (!isCertain) {
            if (hasImages)
                std::transform(found, found + numFound, found, [this](int label) { return imageAtoms[label]; });
            judgeRow(slot, numFound,
                     [&](int j, const Vec3& shift, const Vec3& vector) { entries.write(entry++, j, shift, vector); });
        } else if (hasImages) {
            const Vec3& x = frame.positions[side.atoms[slot]];
            const Vec3 ownShift = findWrappingShift(x);
            for (int k = 0; k < numFound; k++) {
                const Image& image = images[found[k]];
                const Vec3 shift = image.shift - ownShift;
                entries.write(entry + k, imageAtoms[found[k]], shift, frame.lattice.applyShift(image.x - x, shift));
            }
        } else {
            std::copy_n(found, numFound, entries.indices + entry);
        }
    });
}

} // namespace DensityPlugin
