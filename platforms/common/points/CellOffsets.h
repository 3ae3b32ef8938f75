#pragma once

#include "LinkedContexts.h"
#include "runtime/Buffer.h"

namespace DensityPlugin {

/**
 * A device copy of the offsets that undo OpenMM's wrapping. They live on the host and change without notice, so each
 * use must compare them with what was uploaded. Only the range of slots that holds the atoms in use is kept,
 * and as bytes unless an atom has strayed too many boxes for that.
 *
 * An inner Context's own offsets mean nothing, as its positions are overwritten. It takes those of the outermost.
 */
class CellOffsets {
public:
    explicit CellOffsets(Device& device)
        : buffer(device), device(device), outermost(findOutermostContext(device.getContext())) {}

    /** Takes a flag for each atom: whether it is in use. */
    void setAtoms(std::vector<char> flags);
    /** Brings the copy up to date, and returns whether it was not. */
    bool refresh();
    bool areLikelyStale() const { return changedByOthers || wasReorderedSince(); }
    /** The bytes in each of a slot's four numbers. */
    int getNumberSize() const { return numberSize; }

    /** The range of slots that holds the atoms in use, as of the last refresh. */
    std::pair<int, int> getSlots() const {
        return {static_cast<int>(firstSlot), static_cast<int>(firstSlot + atoms.size())};
    }
    /** The LIVE_PARAMETERS of livePositions.cc. Without the offsets, atoms stay in the images that OpenMM has. */
    Arguments describeContext(bool withOffsets);

private:
    /** Finds the range again if atoms have moved into or out of it, and returns whether they have. */
    bool followAtoms();
    /** Whether OpenMM has reordered and wrapped the atoms in a step since the last refresh. */
    bool wasReorderedSince() const;
    /** The offsets of the range, as the outermost Context had them when this one was last given its positions. */
    const OpenMM::mm_int4* borrowOffsets(bool rangeHasMoved);

    Buffer buffer;
    Device& device;
    OpenMM::ComputeContext& outermost;
    std::vector<char> isUsed;
    std::ptrdiff_t firstSlot = 0;
    /** For each slot of the range. */
    std::vector<int> atoms;
    std::vector<int8_t> uploaded;
    /** In an inner Context, for each slot of the range: where the outermost has its atom, and that atom's offset. */
    std::vector<int> outerSlots;
    std::vector<OpenMM::mm_int4> borrowed;
    int copyOfBorrowed = 0;
    int numberSize = 1;
    /** Whether the last refresh found a change that reordering does not explain, as a barostat keeps making. */
    bool changedByOthers = true;
    long long stepOfRefresh = 0;
};

} // namespace DensityPlugin
