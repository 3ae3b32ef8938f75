#pragma once

// One frame of GROMACS's XTC format, in memory.

#include <array>
#include <cstdint>

namespace DensityPlugin {

/** What precedes a frame's positions. All its numbers are big-endian. */
struct XtcHeader {
    enum class State { Sound, Cut, Damaged };
    static constexpr int64_t MOST_BYTES = 96;
    /** Up to this many atoms are stored as plain floats. */
    static constexpr int MOST_PLAIN_ATOMS = 9;

    /** `available` bytes may be read. The other members hold only if the state is Sound. */
    XtcHeader(const uint8_t* bytes, int64_t available);

    /** Its own bytes, those of the positions, and their padding. */
    int64_t getFrameBytes() const { return size + (positionBytes + 3) / 4 * 4; }
    /** As many bytes as any frame can need for its first atoms, with its header. */
    static int64_t boundBytes(int64_t atoms);

    State state = State::Damaged;
    int numAtoms = 0;
    float time = 0;
    /** The vectors as rows, in nm. */
    std::array<float, 9> box{};
    /** Positions are whole multiples of 1 / precision nm, of which there are `ranges` from `lowest` on. */
    float precision = 0;
    std::array<int32_t, 3> lowest{};
    std::array<uint32_t, 3> ranges{};
    /** The bits that the first small step takes. */
    int stepBits = 0;
    int64_t size = 0, positionBytes = 0;
};

/** The decoder may look at this many bytes beyond those that it is given, and write this many atoms beyond `count`. */
constexpr int64_t XTC_SPARE_BYTES = 128, XTC_SPARE_ATOMS = 10;

/**
 * Decodes the first `count` atoms of a compressed frame, as multiples of 1 / precision. `bytes` follows the header.
 *
 * Returns false if the `available` bytes are not such atoms. The format has no checksum, so damage shows only where it
 * puts an atom outside the header's bounds, or where all the atoms do not take up exactly the header's bytes.
 */
bool decodeXtc(const XtcHeader& header, const uint8_t* bytes, int64_t available, int64_t count, int32_t* out);

} // namespace DensityPlugin
