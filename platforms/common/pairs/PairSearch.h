#pragma once

#include "points/Gather.h"

namespace DensityPlugin {

/** A PointSet on the device: gathered, turned into Points, and if asked sorted into the cell list. See layout.cc. */
class PairSearch {
public:
    /** `wide` makes Scalar double. */
    PairSearch(Device& device, bool wide) : device(device), wide(wide) {}

    void setPoints(const PointSet& set);

    /** Gathers frames and only checks them. `slot` picks the mapped buffer for requireFinite(). */
    void gatherOnly(const Input& input, int64_t firstFrame, int numFrames, int slot);
    /** Prepares frames for the tiles. */
    void placeForTiles(const Input& input, int64_t firstFrame, int numFrames, double cutoff, int slot,
                       Cleared first = {}, Cleared second = {});
    /** Prepares one frame's cell list. Without `fixedOrder` the order within a cell varies from run to run. */
    void placeInCells(const Input& input, int64_t frame, double cutoff, bool fixedOrder, int slot,
                      Cleared cleared = {});
    /** Fails if a position was not finite. The kernels must have been waited for. */
    void requireFinite(const Input& input, int64_t firstFrame, int numFrames, int slot);

    /** WIDE, SKEWED and HAS_GROUPS, for the frames that were placed last. */
    std::string getDefines() const;
    /** The smallest subwarps, as cells.cc counts them, that give the device enough threads for this many rows. */
    int chooseSubwarpBits(int64_t numRows) const;
    /** Launches a kernel with a subwarp for each of `numItems`. It takes CELL_PARAMETERS and then `rest`. */
    void launchSubwarps(KernelName name, int64_t numItems, int subwarpBits, const Arguments& rest);

    int getNumParticles() const { return numParticles; }
    int getNumSources() const { return numSources; }
    /** Points and `atoms` list the particles, then the sources unless they are the same. */
    int getFirstSource() const { return oneSet ? 0 : numParticles; }
    bool hasOneSet() const { return oneSet; }
    bool hasGroups() const { return grouped; }

private:
    void deriveLayout(double cutoff, int mostCells, int slot);
    void place(bool intoCells);
    KernelName inLayout(const char* function) const { return {"layout.cc", function, defineIf(wide, "WIDE")}; }
    /** The bytes in a Point. */
    int64_t getPointSize() const { return wide ? 32 : 16; }

    Device& device;
    bool wide;
    int numParticles = 0, numSources = 0;
    bool oneSet = false, grouped = false;
    Buffer cellCounts{device}, cellStarts{device}, ranks{device}, sorted{device}, order{device}, segmentSums{device};
    Buffer looseOrder{device}, totalInCells{device};
    std::array<Buffer, NUM_SLOTS> badAtoms = makeMappedBuffers(device);

public:
    Gather gather{device};
    Buffer atoms{device}, groups{device}, points{device}, layouts{device}, metrics{device};
};

/** Queues the prefix sums of scan.cc. `length` is its LENGTH_PARAMETER, and `mostItems` bounds the length. */
void scan(Device& device, const std::string& defines, Buffer& counts, const Arguments& length, int64_t mostItems,
          Buffer& segmentSums, Memory& starts, Buffer& total);

} // namespace DensityPlugin
