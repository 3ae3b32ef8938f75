// Neighbor lists in two passes: one finds the length of each row, and one fills the arrays. The first keeps the rows
// that it finds while memory is plentiful and only indices are wanted. The second then has only to copy them.

#include "TileLister.h"
#include "host/HostNeighborsKernel.h"
#include "host/HostResults.h"
#include "openmmdensity/Interrupt.h"
#include "runtime/CpuResources.h"
#include "support/KernelRegistry.h"
#include <atomic>
#include <numeric>
#include <utility>

namespace DensityPlugin {

namespace {

/** The rows in a tile. Few rows make small tiles, so that there are tasks for every thread. */
constexpr int SMALLEST_TILE = 32, LARGEST_TILE = 256;
/** Where the cutoff is longer than the box, a tile holds at most this many images of columns. */
constexpr double MOST_IMAGES = 1 << 20;
/** Rows are kept in up to this share of the free memory, and only by tiles that try fewer than so many pairs. */
constexpr double KEPT_SHARE = 0.25;
constexpr int64_t LARGEST_KEPT_TILE = 1 << 21;
/** The most columns, and the most images of them, that are tried to estimate the length of a row. */
constexpr size_t SAMPLED_COLUMNS = 64, SAMPLED_IMAGES = 100'000;

/** The length of a row, from evenly spaced columns among those that may be in it. */
int64_t estimateRow(const ListFrame& frame, int64_t row, Search& search) {
    InterruptScope::check();
    const int i = frame.settings.points.particles[row];
    const std::vector<int>& atoms = frame.tiling.findAtoms(frame.positions[i], search);
    const size_t samples = std::clamp<size_t>(SAMPLED_IMAGES / frame.judge.getNumImages(), 1, SAMPLED_COLUMNS);
    const size_t stride = atoms.size() / samples + 1;
    int64_t length = 0;
    for (size_t k = row % stride; k < atoms.size(); k += stride)
        frame.judge.forEachImage(i, atoms[k], frame.positions[i], frame.positions[atoms[k]],
                                 [&](const Vec3&, const Vec3&) { length += static_cast<int64_t>(stride); });
    return length;
}

/** How many indices the first pass may keep, of a list that cannot have more than `mostEntries`. */
int64_t findRoomToKeep(double mostEntries) {
    const double bytes =
        mostEntries * sizeof(int) <= ALWAYS_AVAILABLE ? ALWAYS_AVAILABLE : KEPT_SHARE * getAvailableHostMemory();
    return static_cast<int64_t>(std::min(bytes / sizeof(int), mostEntries + LARGEST_KEPT_TILE));
}

void copyRows(const KeptRows& kept, const int64_t* offsets, int32_t* indices) {
    // The rows are scattered over the list, so their places are asked for before they are needed.
    constexpr size_t AHEAD = 8;
    constexpr int64_t LINE = 16, MOST_LINES = 8;
    for (const int member : kept.members)
        __builtin_prefetch(offsets + member);
    const int* row = kept.indices.data();
    for (size_t k = 0; k < kept.members.size(); k++) {
        if (k + AHEAD < kept.members.size()) {
            const int64_t* later = offsets + kept.members[k + AHEAD];
            for (int64_t entry = later[0]; entry < std::min(later[1], later[0] + MOST_LINES * LINE); entry += LINE)
                __builtin_prefetch(indices + entry, 1);
        }
        const int64_t* place = offsets + kept.members[k];
        std::copy_n(row, place[1] - place[0], indices + place[0]);
        row += place[1] - place[0];
    }
}

} // namespace

class CpuNeighborsKernel : public HostNeighborsKernel, CpuResources<ListLoops> {
public:
    CpuNeighborsKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostNeighborsKernel(platform, context), CpuResources(context) {}

    void computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) override;

private:
    std::vector<Vec3> positions;
    Tiling tiling;
};

const KernelRegistration<CpuNeighborsKernel> registration;

void CpuNeighborsKernel::computeNeighbors(const Input& input, const NeighborFields& fields, Results& results) {
    gatherer.gather(input, 0, positions);
    const Lattice& lattice = input.getLattice(0);
    const PairJudge judge(*settings, lattice);
    const PointSet& points = settings->points;
    const int tileSize = std::clamp(static_cast<int>(points.particles.size()) / 16, SMALLEST_TILE, LARGEST_TILE);
    tiling.build(workers, positions, lattice, points, points.particles,
                 points.hasOneSet() ? points.particles : points.sources, settings->cutoff, tileSize);
    const CellList& rows = tiling.getRows().cells;
    const double numImages = static_cast<double>(points.sources.size()) * static_cast<double>(judge.getNumImages());
    const bool usesFloat =
        !tiling.hasStrays() && (lattice.hasSingleImage(tiling.getReach() / 2) || numImages <= MOST_IMAGES);
    const ListFrame frame = {*settings, loops, positions, lattice, tiling, judge, usesFloat};

    Search search;
    refuseHopelessList(*settings, judge.getNumImages(), fields, input.getDimensions(),
                       [&](int64_t row) { return estimateRow(frame, row, search); });
    const ArraySpec spec = {"offsets", DataType::Int64, {rows.size() + 1}};
    auto* offsets = static_cast<int64_t*>(allocateOnHost(results, spec, Remedy::neighbors));
    offsets[0] = 0;
    std::vector<Own<TileLister>> listers(workers.size(), {TileLister(frame)});
    std::vector<KeptRows> kept(rows.getNumLeaves());
    const double mostEntries = numImages * rows.size();
    std::atomic<int64_t> room = fields.any() ? 0 : findRoomToKeep(mostEntries);
    workers.forEach(rows.getNumLeaves(), mostEntries / 4, [&](int64_t leaf, int worker) {
        kept[leaf] = listers[worker].count(rows.getLeaf(leaf), std::min(room.load(), LARGEST_KEPT_TILE), offsets + 1);
        room -= static_cast<int64_t>(kept[leaf].indices.size());
    });
    std::partial_sum(offsets, offsets + rows.size() + 1, offsets);

    const HostEntries entries(results, offsets[rows.size()], fields, input.getDimensions());
    workers.forEach(rows.getNumLeaves(), mostEntries / 4, [&](int64_t leaf, int worker) {
        if (kept[leaf].members.empty())
            listers[worker].fill(rows.getLeaf(leaf), offsets, fields.any(), entries);
        else
            copyRows(std::exchange(kept[leaf], {}), offsets, entries.indices);
    });
}

} // namespace DensityPlugin
