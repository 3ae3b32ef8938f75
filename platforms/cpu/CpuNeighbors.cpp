// Neighbor lists in two passes, one to count and one to fill, so that nothing but the result grows with the pairs.
//
// A tile of rows collects the images of columns in its reach and sorts them once. Every row is then a subsequence of
// them, which comes out sorted. A row with a pair within rounding of the cutoff is left to PairJudge.

#include "CpuKernels.h"
#include "openmmdensity/Interrupt.h"
#include "openmmdensity/internal/NeighborPairs.h"
#include "openmmdensity/internal/Validation.h"
#include <numeric>

namespace DensityPlugin {

namespace {

constexpr int TILE_SIZE = 32;
/** A bound on the rounding error of a distance between float coordinates of at most 1. */
constexpr double FLOAT_ERROR = 5e-7;
/** The most columns, and the most images of them, that are tried to estimate the length of a row. */
constexpr size_t SAMPLED_COLUMNS = 64, SAMPLED_IMAGES = 100'000;

/** What the rows of one list are made from. */
struct ListFrame {
    const NeighborJob& job;
    const Loops& loops;
    const std::vector<Vec3>& positions;
    const Lattice& lattice;
    const Tiling& tiling;
    const PairJudge& judge;
    /** Whether the float loops apply. They know nothing of an atom's own images. */
    bool usesFloat;
    /** For each slot of the rows, whether it is left to the judge. */
    std::vector<char> isJudged;
};

/** Sorts by the upper 32 bits, which are below `limit`, and keeps the order of equals. */
void sortByUpperHalf(std::vector<uint64_t>& items, std::vector<uint64_t>& spare, uint32_t limit) {
    constexpr int WIDEST_DIGIT = 9;
    const int bits = 32 - __builtin_clz(limit | 1);
    const int numPasses = (bits + WIDEST_DIGIT - 1) / WIDEST_DIGIT;
    const int width = (bits + numPasses - 1) / numPasses;
    const uint32_t mask = (1U << width) - 1;
    spare.resize(items.size());
    for (int shift = 32; shift < 32 + bits; shift += width) {
        std::array<uint32_t, 1 << WIDEST_DIGIT> starts{};
        for (const uint64_t item : items)
            starts[item >> shift & mask]++;
        std::exclusive_scan(starts.begin(), starts.begin() + mask + 1, starts.begin(), 0U);
        for (const uint64_t item : items)
            spare[starts[item >> shift & mask]++] = item;
        items.swap(spare);
    }
}

/** One thread's work on one tile at a time. */
class TileLister {
public:
    /** Writes the length of each row to lengths[its member], and notes the rows that need the judge. */
    void count(ListFrame& frame, const CellList::Cell& tile, int64_t* lengths) {
        if (frame.usesFloat) {
            collect(frame, tile);
            findRanks(frame);
        }
        for (int slot = tile.begin; slot < tile.end; slot++) {
            int64_t length = -1;
            if (frame.usesFloat)
                length = frame.loops.countNeighbors(columns, getRanks(frame), makeRow(frame, slot), inner, outer);
            if (length < 0) {
                frame.isJudged[slot] = 1;
                length = 0;
                judgeRow(frame, slot, [&](int, const Vec3&, const Vec3&) { length++; });
            }
            lengths[frame.tiling.getRows().cells.members[slot]] = length;
        }
    }

    void fill(const ListFrame& frame, const CellList::Cell& tile, const int64_t* offsets, bool hasFields,
              const HostEntries& entries) {
        if (frame.usesFloat) {
            collect(frame, tile);
            sort(frame, hasFields);
            findRanks(frame);
        }
        for (int slot = tile.begin; slot < tile.end; slot++) {
            const int member = frame.tiling.getRows().cells.members[slot];
            int64_t entry = offsets[member];
            if (frame.isJudged[slot] != 0) {
                judgeRow(frame, slot,
                         [&](int j, const Vec3& shift, const Vec3& vector) { entries.write(entry++, j, shift, vector); });
                continue;
            }
            const int64_t length = offsets[member + 1] - entry;
            frame.loops.listNeighbors(columns, getRanks(frame), makeRow(frame, slot), inner, labels.data(),
                                      found.data());
            if (!hasFields) {
                std::copy_n(found.data(), length, entries.indices + entry);
                continue;
            }
            const Vec3& x = frame.positions[frame.tiling.getRows().atoms[slot]];
            const Vec3 ownShift = findWrappingShift(frame, x);
            for (int64_t k = 0; k < length; k++) {
                const Image& image = images[found[k]];
                const Vec3 shift = image.shift - ownShift;
                entries.write(entry + k, image.atom, shift, frame.lattice.applyShift(image.x - x, shift));
            }
        }
    }

private:
    /** A column as the caller gave it, and the shift that brings it to the tile. */
    struct Image {
        Vec3 x, shift;
        int atom;
    };

    static Vec3 findWrappingShift(const ListFrame& frame, const Vec3& x) {
        const Vec3 counts = frame.tiling.countCells(x);
        const Box& shifts = frame.lattice.getBasisShifts();
        return -(shifts[0] * counts[0] + shifts[1] * counts[1] + shifts[2] * counts[2]);
    }

    /** Brings the columns in reach into the tile's window, ascending by shift. */
    void collect(const ListFrame& frame, const CellList::Cell& tile) {
        const Vec3 halfWidths = tile.bounds.getHalfWidths();
        const double reach = frame.tiling.getReach();
        window = frame.tiling.makeWindow(tile.bounds,
                                         1 / (reach + std::max({halfWidths[0], halfWidths[1], halfWidths[2]})));
        const double margin = FLOAT_ERROR + (reach - frame.job.cutoff) * window.scale;
        const double cutoff = frame.job.cutoff * window.scale;
        inner = static_cast<float>(std::pow(std::max(cutoff - margin, 0.0), 2));
        outer = static_cast<float>(std::pow(cutoff + margin, 2));

        frame.tiling.findImages(tile.bounds, search);
        const auto precedes = [](const Run& a, const Run& b) {
            return std::lexicographical_compare(a.shift, a.shift + 3, b.shift, b.shift + 3);
        };
        if (!std::is_sorted(search.runs.begin(), search.runs.end(), precedes))
            std::sort(search.runs.begin(), search.runs.end(), precedes);
        int64_t capacity = 0;
        for (const Run& run : search.runs)
            capacity += run.end - run.begin;
        if (capacity > Limits::rowLength)
            fail("a particle has about ", capacity, " neighbors, and the limit is ", Limits::rowLength, "; ",
                 Remedy::neighbors);
        columns = unsorted.reset(capacity);
        runEnds.clear();
        const Cloud cloud = frame.tiling.getColumns().getCloud();
        for (const Run& run : search.runs) {
            frame.loops.addColumns(cloud, run, window, columns);
            runEnds.push_back(columns.count);
        }
    }

    /** Sorts the columns by atom, and labels each with its atom or, for a list with fields, with its Image. */
    void sort(const ListFrame& frame, bool hasFields) {
        const int count = columns.count;
        const std::vector<int>& atoms = frame.tiling.getColumns().atoms;
        order.resize(count);
        for (int k = 0; k < count; k++)
            order[k] = static_cast<uint64_t>(atoms[columns.slots[k]]) << 32 | k;
        if (hasFields) {
            images.resize(count);
            for (int k = 0, run = 0; k < count; k++) {
                while (k >= runEnds[run])
                    run++;
                const double* shift = search.runs[run].shift;
                const int atom = atoms[columns.slots[k]];
                const Vec3& x = frame.positions[atom];
                images[k] = {x, Vec3(shift[0], shift[1], shift[2]) + findWrappingShift(frame, x), atom};
            }
        }
        sortByUpperHalf(order, spareOrder, frame.job.points.numAtoms);

        const Columns from = columns;
        const Columns to = sorted.reset(count);
        labels.resize(count + PADDING);
        found.resize(count + PADDING);
        for (int k = 0; k < count; k++) {
            const auto source = static_cast<uint32_t>(order[k]);
            to.x[0][k] = from.x[0][source];
            to.x[1][k] = from.x[1][source];
            to.x[2][k] = from.x[2][source];
            to.keys[k] = from.keys[source];
            to.slots[k] = from.slots[source];
            labels[k] = static_cast<int>(hasFields ? source : order[k] >> 32);
        }
        std::fill_n(to.keys + count, PADDING, NO_KEY);
        columns = to;
        columns.count = count;
    }

    /** NeighborJob::belongsToOtherRow, as a comparison of ranks. */
    void findRanks(const ListFrame& frame) {
        ranks.resize(columns.count + PADDING);
        for (int k = 0; frame.job.half && k < columns.count; k++) {
            const int atom = frame.tiling.getColumns().atoms[columns.slots[k]];
            ranks[k] = frame.job.inBothSets[atom] != 0 ? atom : INT32_MAX;
        }
    }

    const int* getRanks(const ListFrame& frame) const { return frame.job.half ? ranks.data() : nullptr; }

    ListRow makeRow(const ListFrame& frame, int slot) const {
        const Tiling::Side& rows = frame.tiling.getRows();
        const int atom = rows.atoms[slot];
        ListRow row = {{}, rows.keys[slot], frame.job.half && frame.job.inBothSets[atom] != 0 ? atom : 0};
        for (int k = 0; k < 3; k++)
            row.x[k] = static_cast<float>((rows.cells.x[k][slot] - window.centre[k]) * window.scale);
        return row;
    }

    template <class Visit>
    void judgeRow(const ListFrame& frame, int slot, Visit&& visit) {
        const int i = frame.tiling.getRows().atoms[slot];
        candidates = frame.tiling.findAtoms(frame.positions[i], search);
        std::sort(candidates.begin(), candidates.end());
        size_t work = 0;
        for (const int j : candidates) {
            frame.judge.forEachImage(i, j, frame.positions[i], frame.positions[j],
                                     [&](const Vec3& shift, const Vec3& vector) { visit(j, shift, vector); });
            if ((work += frame.judge.getNumImages()) > SAMPLED_IMAGES) {
                InterruptScope::check();
                work = 0;
            }
        }
    }

    Search search;
    Window window{};
    /** The squared distances between which float cannot decide. */
    float inner = 0, outer = 0;
    ColumnStore unsorted, sorted;
    Columns columns{};
    std::vector<int> runEnds, ranks, labels, found, candidates;
    std::vector<uint64_t> order, spareOrder;
    std::vector<Image> images;
};

/** The length of a row, from evenly spaced columns among those that may be in it. */
int64_t estimateRow(const ListFrame& frame, int64_t row, Search& search) {
    InterruptScope::check();
    const int i = frame.job.points.particles[row];
    const std::vector<int>& atoms = frame.tiling.findAtoms(frame.positions[i], search);
    const size_t samples = std::clamp<size_t>(SAMPLED_IMAGES / frame.judge.getNumImages(), 1, SAMPLED_COLUMNS);
    const size_t stride = atoms.size() / samples + 1;
    int64_t length = 0;
    for (size_t k = row % stride; k < atoms.size(); k += stride)
        frame.judge.forEachImage(i, atoms[k], frame.positions[i], frame.positions[atoms[k]],
                                 [&](const Vec3&, const Vec3&) { length += static_cast<int64_t>(stride); });
    return length;
}

} // namespace

void CpuNeighborsKernel::setJob(std::shared_ptr<const NeighborJob> newJob) {
    job = std::move(newJob);
    gatherer.setPoints(job->points);
}

void CpuNeighborsKernel::computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) {
    gatherer.gather(input, 0, positions);
    const Lattice& lattice = input.getLattice(0);
    const PairJudge judge(*job, lattice);
    const PointSet& points = job->points;
    tiling.build(positions, lattice, points, points.particles, points.hasOneSet() ? points.particles : points.sources,
                 job->cutoff, TILE_SIZE);
    const CellList& rows = tiling.getRows().cells;
    const bool usesFloat = !tiling.hasStrays() && lattice.hasSingleImage(tiling.getReach() / 2);
    ListFrame frame = {*job, loops, positions, lattice, tiling, judge, usesFloat, std::vector<char>(rows.size())};

    Search search;
    refuseHopelessList(*job, judge.getNumImages(), fields, input.getDimensions(),
                       [&](int64_t row) { return estimateRow(frame, row, search); });
    const ArraySpec spec = {"offsets", DataType::Int64, {rows.size() + 1}};
    auto* offsets = static_cast<int64_t*>(allocateOnHost(results, spec, Remedy::neighbors));
    offsets[0] = 0;
    std::vector<Own<TileLister>> listers(workers.size());
    const double work = static_cast<double>(rows.size()) * static_cast<double>(points.sources.size()) *
                        static_cast<double>(judge.getNumImages());
    workers.forEach(rows.getNumLeaves(), work / 4,
                    [&](int64_t leaf, int worker) { listers[worker].count(frame, rows.getLeaf(leaf), offsets + 1); });
    std::partial_sum(offsets, offsets + rows.size() + 1, offsets);

    const HostEntries entries(results, offsets[rows.size()], fields, input.getDimensions());
    workers.forEach(rows.getNumLeaves(), work / 4, [&](int64_t leaf, int worker) {
        listers[worker].fill(frame, rows.getLeaf(leaf), offsets, fields.any(), entries);
    });
}

} // namespace DensityPlugin
