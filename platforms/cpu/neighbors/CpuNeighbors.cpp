// Neighbor lists in two passes: one finds the length of each row, and one fills the arrays. The first keeps the rows
// that it finds while memory is plentiful and only indices are wanted. The second then has only to copy them.

#include "TileLister.h"
#include "host/HostListKernel.h"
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
    const int i = frame.system.getParticles()[row];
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

void copyRows(const KeptRows& kept, const HostSystem& system, int32_t* indices) {
    const int* row = kept.indices.data();
    for (const int member : kept.members) {
        std::copy_n(row, system.getLength(member), indices + system.getStart(member));
        row += system.getLength(member);
    }
}

} // namespace

class CpuNeighborsKernel : public HostListKernel<CalcNeighborsKernel>, CpuResources<ListLoops> {
public:
    CpuNeighborsKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
        : HostListKernel(platform, context), CpuResources(context) {}

private:
    void fill(HostList& list) override;
    template <class Work>
    void withFrame(const HostList& list, int64_t number, Work&& work);

    HostSystem system;
    Tiling tiling;
};

const KernelRegistration<CpuNeighborsKernel> registration;

template <class Work>
void CpuNeighborsKernel::withFrame(const HostList& list, int64_t number, Work&& work) {
    const NeighborSettings& settings = list.settings;
    list.open(number, system);
    const Lattice& lattice = system.getLattice();
    const PairJudge judge = list.makeJudge(number);
    const int tileSize = std::clamp(static_cast<int>(list.countRows(number)) / 16, SMALLEST_TILE, LARGEST_TILE);
    tiling.build(workers, system.getPositions(), lattice, settings.points, system.getParticles(), system.getSources(),
                 settings.cutoff, tileSize);
    const auto numImages = static_cast<double>(system.getSources().size() * judge.getNumImages());
    const bool usesFloat =
        !tiling.hasStrays() && (lattice.hasSingleImage(tiling.getReach() / 2) || numImages <= MOST_IMAGES);
    const ListFrame frame = {settings, loops, system, system.getPositions(), lattice, tiling, judge, usesFloat};
    std::vector<Own<TileLister>> listers(workers.size(), {TileLister(frame)});
    work(frame, listers, numImages * tiling.getRows().cells.size());
}

void CpuNeighborsKernel::fill(HostList& list) {
    const CellList& rows = tiling.getRows().cells;
    std::vector<std::vector<KeptRows>> kept(list.getNumSystems());
    for (int64_t number = 0; number < list.getNumSystems(); number++)
        withFrame(list, number, [&](const ListFrame& frame, auto& listers, double mostEntries) {
            Search search;
            list.refuseHopeless(rows.size(), mostEntries, [&](int64_t row) { return estimateRow(frame, row, search); });
            kept[number].resize(rows.getNumLeaves());
            std::atomic<int64_t> room = list.fields.any() ? 0 : findRoomToKeep(mostEntries);
            workers.forEach(rows.getNumLeaves(), mostEntries / 4, [&](int64_t leaf, int worker) {
                kept[number][leaf] =
                    listers[worker].count(rows.getLeaf(leaf), std::min(room.load(), LARGEST_KEPT_TILE));
                room -= static_cast<int64_t>(kept[number][leaf].indices.size());
            });
        });
    const HostEntries entries = list.allocateEntries();
    for (int64_t number = 0; number < list.getNumSystems(); number++)
        withFrame(list, number, [&](const ListFrame&, auto& listers, double mostEntries) {
            workers.forEach(rows.getNumLeaves(), mostEntries / 4, [&](int64_t leaf, int worker) {
                if (kept[number][leaf].members.empty())
                    listers[worker].fill(rows.getLeaf(leaf), list.fields.any(), entries);
                else
                    copyRows(std::exchange(kept[number][leaf], {}), system, entries.indices);
            });
        });
}

} // namespace DensityPlugin
