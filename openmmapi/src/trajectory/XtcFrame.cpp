// The positions are a stream of bits, in groups. A group has:
//
//   an atom        its three coordinates within the frame's bounds
//   1 bit          whether the next item is there
//   5 bits         3 * the number of steps in this group and the later ones + 1 + the change in a step's bits after it
//   the steps      each is three differences from the atom before, within a small cube
//
// The atom of the first step comes before the group's own atom, which suits water. Three numbers are packed as the
// digits of one, whose bytes are stored with the lowest first.

#include "XtcFrame.h"
#include "Bytes.h"
#include "support/WideLoops.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

__extension__ using Wide = unsigned __int128;
using Triple = std::array<uint32_t, 3>;

constexpr int32_t MAGIC = 1995, MAGIC_OF_LONG_FRAMES = 2023;
constexpr int64_t PLAIN_HEADER_BYTES = 56, BYTES_BEFORE_LENGTH = 88;
/** Three coordinates of 32 bits, and the 6 bits after them. */
constexpr int64_t MOST_BYTES_PER_ATOM = 13;
/** If a range is larger, the coordinates of the groups' atoms are not packed. */
constexpr uint32_t LARGEST_PACKED_RANGE = 0xffffff;
/** One load of 8 bytes has at least this many bits from any position. */
constexpr int LOADED_BITS = 57;
/** Writers take coincident atoms as steps. So this many groups in a row in the lowest corner are a block of zeros. */
constexpr int MOST_CORNER_GROUPS = 3;

/** The edge of the cube of a step of so many bits. It is about 2^(bits / 3), and the format fixes the exceptions. */
constexpr int FEWEST_STEP_BITS = 9, MOST_STEP_BITS = 72;
constexpr std::array<uint32_t, MOST_STEP_BITS + 1 - FEWEST_STEP_BITS> STEP_EDGES = {
    8,       10,      12,      16,      20,      25,      32,       40,       50,      64,      80,
    101,     128,     161,     203,     256,     322,     406,      512,      645,     812,     1024,
    1290,    1625,    2048,    2580,    3250,    4096,    5060,     6501,     8192,    10321,   13003,
    16384,   20642,   26007,   32768,   41285,   52015,   65536,    82570,    104031,  131072,  165140,
    208063,  262144,  330280,  416127,  524287,  660561,  832255,   1048576,  1321122, 1664510, 2097152,
    2642245, 3329021, 4194304, 5284491, 6658042, 8388607, 10568983, 13316085, 16777216};

constexpr int countBits(Wide number) {
    int bits = 0;
    for (; number != 0; number >>= 1)
        bits++;
    return bits;
}

/** The bits from a position on, the first being the highest. */
inline uint64_t peek(const uint8_t* bytes, uint64_t position) {
    return loadNumber<uint64_t>(bytes + position / 8) << position % 8;
}

/** Three numbers, of which the second and third are below their radices, in so many bits. */
struct Packing {
    constexpr Packing() = default;
    constexpr Packing(int bits, uint32_t middle, uint32_t last)
        : bits(bits), wholeBits((bits - 1) / 8 * 8), middle(middle), last(last),
          isQuick(bits <= LOADED_BITS && std::min(middle, last) > 1 && bits + countBits(std::max(middle, last)) <= 64),
          wholeMask(isQuick ? (uint64_t{1} << wholeBits) - 1 : 0), byMiddle(UINT64_MAX / middle + 1),
          byLast(UINT64_MAX / last + 1) {}

    /** If it `isQuick`: the number takes one load, and a product with a reciprocal is the exact quotient. */
    Triple unpackQuickly(const uint8_t* bytes, uint64_t position) const {
        const uint64_t word = peek(bytes, position);
        const uint64_t number = (__builtin_bswap64(word) & wholeMask) | (word >> (64 - bits) << wholeBits & topMask());
        const uint64_t firstTwo = Wide{number} * byLast >> 64, first = Wide{firstTwo} * byMiddle >> 64;
        return {static_cast<uint32_t>(first), static_cast<uint32_t>(firstTwo - first * middle),
                static_cast<uint32_t>(number - firstTwo * last)};
    }

    [[gnu::noinline]] Triple unpack(const uint8_t* bytes, uint64_t position) const {
        Wide number = 0;
        for (int done = 0; done < bits; done += 8)
            number |= Wide{peek(bytes, position + done) >> (64 - std::min(8, bits - done))} << done;
        const Wide firstTwo = number / last, first = firstTwo / middle;
        return {static_cast<uint32_t>(std::min<Wide>(first, UINT32_MAX)),
                static_cast<uint32_t>(firstTwo - first * middle), static_cast<uint32_t>(number - firstTwo * last)};
    }

    uint64_t topMask() const { return (uint64_t{1} << bits) - 1; }

    /** All the bits, and those of the bytes before the last. */
    int bits = 0, wholeBits = 0;
    uint32_t middle = 1, last = 1;
    bool isQuick = false;
    uint64_t wholeMask = 0, byMiddle = 0, byLast = 0;
};

constexpr auto STEP_PACKINGS = [] {
    std::array<Packing, STEP_EDGES.size()> packings;
    for (size_t k = 0; k < packings.size(); k++)
        packings[k] = Packing(FEWEST_STEP_BITS + static_cast<int>(k), STEP_EDGES[k], STEP_EDGES[k]);
    return packings;
}();

/** `readAtom` takes the coordinates of a group's atom at a position, which it advances. */
template <class ReadAtom>
bool decodeGroups(const XtcHeader& header, const uint8_t* bytes, int64_t available, int64_t count,
                  int32_t* __restrict out, const ReadAtom& readAtom) {
    const Triple ranges = header.ranges;
    const Triple lowest = {static_cast<uint32_t>(header.lowest[0]), static_cast<uint32_t>(header.lowest[1]),
                           static_cast<uint32_t>(header.lowest[2])};
    const auto put = [&](int64_t atom, const Triple& place) {
        for (int axis = 0; axis < 3; axis++)
            out[3 * atom + axis] = static_cast<int32_t>(place[axis] + lowest[axis]);
        return place[0] < ranges[0] && place[1] < ranges[1] && place[2] < ranges[2];
    };
    const uint64_t end = 8 * std::min(available, header.positionBytes);
    uint64_t position = 0;
    size_t stepKind = header.stepBits - FEWEST_STEP_BITS;
    int64_t atom = 0;
    for (int numSteps = 0, cornerGroups = 0; atom < count; atom += 1 + numSteps) {
        Triple place = readAtom(position);
        int change = 0;
        if (const uint64_t word = peek(bytes, position++); word >> 63 != 0) {
            const int code = static_cast<int>(word >> 58 & 31);
            numSteps = code / 3;
            change = code % 3 - 1;
            position += 5;
        }
        if (!put(atom + (numSteps > 0), place))
            return false;
        if (numSteps == 0) {
            cornerGroups = (place[0] | place[1] | place[2]) == 0 ? cornerGroups + 1 : 0;
            if (cornerGroups > MOST_CORNER_GROUPS)
                return false;
        } else if (stepKind >= STEP_PACKINGS.size()) {
            return false;
        }
        for (int step = 0; step < numSteps; step++) {
            const Packing& packing = STEP_PACKINGS[stepKind];
            const Triple digits =
                packing.isQuick ? packing.unpackQuickly(bytes, position) : packing.unpack(bytes, position);
            position += packing.bits;
            for (int axis = 0; axis < 3; axis++)
                place[axis] += digits[axis] - packing.last / 2;
            if (!put(atom + step + (step > 0), place))
                return false;
        }
        stepKind += change;
        if (position > end)
            return false;
    }
    return atom < header.numAtoms ||
           (atom == header.numAtoms && static_cast<int64_t>((position + 7) / 8) == header.positionBytes);
}

} // namespace

XtcHeader::XtcHeader(const uint8_t* bytes, int64_t available) {
    std::array<uint8_t, MOST_BYTES> padded{};
    std::copy_n(bytes, std::min(available, MOST_BYTES), padded.begin());
    const auto integer = [&](int64_t index) { return loadNumber<int32_t>(&padded[4 * index]); };
    const auto real = [&](int64_t index) { return loadNumber<float>(&padded[4 * index]); };
    if (available >= 4 && integer(0) != MAGIC && integer(0) != MAGIC_OF_LONG_FRAMES)
        return;
    numAtoms = integer(1);
    const bool isPlain = numAtoms <= MOST_PLAIN_ATOMS, isLong = integer(0) == MAGIC_OF_LONG_FRAMES;
    size = isPlain ? PLAIN_HEADER_BYTES : BYTES_BEFORE_LENGTH + (isLong ? 8 : 4);
    if (available < size) {
        state = State::Cut;
        return;
    }
    time = real(3);
    for (int k = 0; k < 9; k++)
        box[k] = real(4 + k);
    bool isSound = numAtoms > 0 && integer(13) == numAtoms;
    positionBytes = int64_t{12} * numAtoms;
    if (!isPlain) {
        precision = real(14);
        for (int axis = 0; axis < 3; axis++) {
            lowest[axis] = integer(15 + axis);
            const int64_t range = int64_t{integer(18 + axis)} - lowest[axis] + 1;
            ranges[axis] = static_cast<uint32_t>(range);
            isSound &= range > 0 && range <= UINT32_MAX;
        }
        stepBits = integer(21);
        positionBytes = isLong ? loadNumber<int64_t>(&padded[BYTES_BEFORE_LENGTH]) : integer(22);
        // Writers go one beyond the largest step if no two atoms in a row are that close.
        isSound &= std::isnormal(precision) && precision > 0 && stepBits >= FEWEST_STEP_BITS &&
                   stepBits <= MOST_STEP_BITS + 1 && positionBytes > numAtoms / 8 &&
                   positionBytes <= MOST_BYTES_PER_ATOM * numAtoms;
    }
    state = isSound ? State::Sound : State::Damaged;
}

int64_t XtcHeader::boundBytes(int64_t atoms) {
    return MOST_BYTES + MOST_BYTES_PER_ATOM * (atoms + XTC_SPARE_ATOMS);
}

bool decodeXtc(const XtcHeader& header, const uint8_t* bytes, int64_t available, int64_t count, int32_t* out) {
    const auto decode = [&](const auto& readAtom) {
        return runWide([&] { return decodeGroups(header, bytes, available, count, out, readAtom); });
    };
    const Triple& ranges = header.ranges;
    if (std::max({ranges[0], ranges[1], ranges[2]}) > LARGEST_PACKED_RANGE) {
        const std::array<int, 3> bits = {countBits(ranges[0]), countBits(ranges[1]), countBits(ranges[2])};
        return decode([&](uint64_t& position) {
            Triple place;
            for (int axis = 0; axis < 3; position += bits[axis++])
                place[axis] = static_cast<uint32_t>(peek(bytes, position) >> (64 - bits[axis]));
            return place;
        });
    }
    const Packing packing(countBits(Wide{ranges[0]} * ranges[1] * ranges[2]), ranges[1], ranges[2]);
    return decode([bytes, packing](uint64_t& position) {
        const Triple place = packing.isQuick ? packing.unpackQuickly(bytes, position) : packing.unpack(bytes, position);
        position += packing.bits;
        return place;
    });
}

} // namespace DensityPlugin
