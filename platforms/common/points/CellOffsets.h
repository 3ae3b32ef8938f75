#pragma once

#include "LinkedContexts.h"
#include "runtime/Buffer.h"
#include <optional>
#include <tuple>

namespace DensityPlugin {

/**
 * A device copy of the offsets that undo OpenMM's wrapping. Only the range of slots that holds the atoms in use is
 * kept, and as bytes unless an atom has strayed too many boxes for that.
 *
 * They live on the host, and comparing them all takes longer than a query. But OpenMM changes them in three ways only.
 * Reordering and checkpoints tell its listeners. Setting positions or the box makes them all zero, which one offset
 * shows that was not. A barostat puts them back together with the box.
 *
 * An inner Context's own offsets mean nothing, as its positions are overwritten. It takes those of the outermost.
 */
class CellOffsets {
public:
    explicit CellOffsets(Device& device)
        : buffer(device), device(device), outermost(findOutermostContext(device.getContext())) {}

    /** Takes a flag for each atom: whether it is in use. */
    void setAtoms(std::vector<char> flags);
    /** Brings the copy up to date. */
    void refresh();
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
    /** What differs after any change of the offsets or of the atoms' order: a count, the box, and one offset. */
    using Signs = std::tuple<int64_t, Box, std::array<int, 3>>;
    Signs readSigns() const;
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
    /** The slot of that offset. It is not zero, unless none is. */
    std::ptrdiff_t witness = 0;
    std::optional<Signs> signsOfCopy;
};

} // namespace DensityPlugin
