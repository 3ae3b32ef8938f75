#pragma once

#include "points/Gather.h"

namespace DensityPlugin {

/** What a consumer needs of the order in the cell list. */
enum class CellOrder {
    /** The order of the sources within a cell may vary from run to run. */
    Any,
    /** It is that of the sources, so that sums in floating point repeat. */
    Fixed,
    /** Like Any, and the rows are sorted into cells as well if they are not the sources. */
    WithRows,
    /** Both. */
    FixedWithRows
};

/** How far a cell list must reach. */
struct Reach {
    Reach(double cutoff) : cutoff(cutoff) {} // NOLINT(google-explicit-constructor)
    /** No farther than `scale` times the radius that holds `numSources`, at each system's mean density. */
    Reach(double cutoff, double numSources, double scale) : cutoff(cutoff), numSources(numSources), scale(scale) {}

    double cutoff, numSources = 0, scale = 1;
};

/**
 * A PointSet on the device, a batch at a time: gathered, turned into Points, and if asked sorted into the cell list.
 * What it has placed stays until the next batch, for any number of kernels. See layout.cc and cellSort.cc.
 *
 * A batch is some consecutive systems of an Input. Its rows are the particles of all of them, system after system, and
 * so are its sources.
 */
class PairSearch {
public:
    /** `wide` makes Scalar double. */
    PairSearch(Device& device, bool wide) : device(device), wide(wide) {}

    void setPoints(const PointSet& set);
    /**
     * A consumer that takes ragged batches calls this before each query, with the set that it gave to setPoints().
     * Returns whether the systems are other than they were.
     */
    bool followSystems(const PointSet& set, const Input& input);
    /** The particles and sources by system, if the Input is ragged. */
    const std::optional<SystemPoints>& getSystems() const { return systems; }
    /** Of one of the Input's systems. */
    int countRows(int64_t system) const;
    int countSources(int64_t system) const;

    /** Gathers a batch and only checks it. `slot` picks the mapped buffer for requireFinite(). */
    void gatherOnly(const Input& input, int64_t firstSystem, int numSystems, int slot);
    /** Prepares a batch for the tiles. If those need `onlyDistances`, some boxes get a quicker layout. */
    void placeForTiles(const Input& input, int64_t firstSystem, int numSystems, double cutoff, int slot,
                       Cleared cleared = {}, bool onlyDistances = false);
    /** Prepares the cell list of each system of a batch. `leastCells` raises the limit on their cells. */
    void placeInCells(const Input& input, int64_t firstSystem, int numSystems, Reach reach, CellOrder cellOrder,
                      int slot, Cleared cleared = {}, int leastCells = 1);
    /**
     * Within `enqueue`, placeInCells() takes the cells of one of `others` if it would make the same. They must have
     * these sources, from the same run of gather. Returns the one that it took them from, or null.
     */
    PairSearch* withCellsOf(const std::vector<PairSearch*>& others, const std::function<void()>& enqueue);
    /** Fails if a position was not finite or a box was bad. The kernels must have been waited for. */
    void requireFinite(const Input& input, int64_t firstSystem, int numSystems, int slot);

    /** What requireFinite() reads: for each system of the batch, as Layout::badAtom or a BAD_VALUE. */
    Buffer& getFaults(int slot) { return badAtoms.at(slot); }

    /** WIDE, SKEWED and HAS_GROUPS, for the batch that was placed last. */
    std::string getDefines() const;
    /** The smallest subwarps, as cells.cc counts them, that give the device enough threads for this many rows. */
    int chooseSubwarpBits(int64_t numRows) const;
    /** Launches a kernel with a subwarp for each of `numItems`. It takes CELL_PARAMETERS and then `rest`. */
    void launchSubwarps(KernelName name, int64_t numItems, int subwarpBits, const Arguments& rest);

    /** Of one frame, which may be ragged. */
    int getNumParticles() const { return numParticles; }
    int getNumSources() const { return numSources; }
    /** `atoms` lists a frame's particles, then from here its sources, unless they are the same. */
    int getFirstSource() const { return oneSet ? 0 : numParticles; }
    bool hasOneSet() const { return oneSet; }
    bool isWide() const { return wide; }
    bool hasGroups() const { return grouped; }
    /** Of the batch that was placed last. `points` has its rows, then its sources unless they are the same. */
    int getNumSystems() const { return gather.getNumSystems(); }
    int getNumRows() const { return spans.back().firstRow; }
    int getFirstSourcePoint() const { return oneSet ? 0 : getNumRows(); }
    int getNumPoints() const { return getFirstSourcePoint() + spans.back().firstSource; }

private:
    /** All that cells depend on besides their points: a Reach, the number of sets, a fixed order, and leastCells. */
    using CellKind = std::tuple<double, double, double, int, bool, int>;

    /** Places only the Points, if withCellsOf() has cells of this kind. */
    bool borrowCells(const CellKind& kind);
    void swapCells(PairSearch& other);
    void uploadAtoms(const std::vector<int>& particles, const std::vector<int>& sources);
    /** With leastCells = 0 there is no cell list. */
    void describeSystems(const Input& input, int64_t firstSystem, int numSystems, int leastCells);
    void deriveLayout(Reach reach, int slot);
    void place(int firstBinned);
    void sortIntoCells(int numSets, bool fixedOrder);
    KernelName inFile(const char* file, const char* function) const { return {file, function, defineIf(wide, "WIDE")}; }
    /** The bytes in a Point. */
    int64_t getPointSize() const { return wide ? 32 : 16; }

    Device& device;
    bool wide;
    int numParticles = 0, numSources = 0;
    bool oneSet = false, grouped = false;
    std::optional<SystemPoints> systems;
    /** Of the last batch, if it got cells of its own. */
    std::optional<CellKind> ownCells;
    std::vector<PairSearch*> lenders;
    PairSearch* lender = nullptr;
    Buffer cellCounts{device}, ranks{device}, segmentSums{device}, looseOrder{device};
    std::array<Buffer, NUM_SLOTS> badAtoms = makeMappedBuffers(device);

public:
    Gather gather{device};
    Table<SystemSpan> spans{device};
    Buffer atoms{device}, groups{device}, points{device}, layouts{device}, metrics{device};
    /** Only for a batch of several systems. */
    Buffer systemOfPoint{device};
    /** SystemPoints::rows, if it has any. */
    Buffer resultRows{device};
    Buffer cellStarts{device}, sorted{device}, order{device};
};

} // namespace DensityPlugin
