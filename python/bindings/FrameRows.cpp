#include "FrameRows.h"
#include "geometry/Lattice.h"
#include "support/Errors.h"
#include "support/FrameThreads.h"
#include "support/WideLoops.h"
#include <numeric>

namespace DensityPlugin {

namespace {

template <class Word>
uint64_t sumWords(const char* first, const char* end) {
    return runWide([=] {
        return std::accumulate(reinterpret_cast<const Word*>(first), reinterpret_cast<const Word*>(end), uint64_t{0});
    });
}

} // namespace

void addBitSums(const ArrayView& array, const ArrayView& lengths, const ArrayView& sums, bool onThreads) {
    const int64_t numFrames = sums.shape.at(0), numRows = array.shape.at(0);
    std::vector<int64_t> firstRows(numFrames + 1);
    for (int64_t frame = 0; frame < numFrames; frame++) {
        const int64_t length = frame * lengths.itemSize < lengths.bytes ? lengths.as<int64_t>()[frame] : 1;
        if (length < 0 || length > numRows - firstRows[frame])
            fail("the frames have more than the ", numRows, " rows of their array");
        firstRows[frame + 1] = firstRows[frame] + length;
    }
    if (array.bytes == 0 || numFrames == 0)
        return;
    const auto sum = array.itemSize == 8   ? sumWords<uint64_t>
                     : array.itemSize == 4 ? sumWords<uint32_t>
                     : array.itemSize == 2 ? sumWords<uint16_t>
                                           : sumWords<uint8_t>;
    const auto findRow = [&](int64_t frame) { return array.as<char>() + firstRows[frame] * (array.bytes / numRows); };
    constexpr int64_t BYTES_LIKE_AN_ATOM = 256; // They take as long to add up as an atom to decode.
    forEachFrame(numFrames, onThreads ? array.bytes / numFrames / BYTES_LIKE_AN_ATOM : 0, [&](int64_t frame) {
        sums.as<uint64_t>()[frame * (sums.bytes / sums.itemSize / numFrames)] +=
            sum(findRow(frame), findRow(frame + 1));
        return true;
    });
}

bool isStretched(const ArrayView& positions, const ArrayView& boxes, const ArrayView& pairs, double limit) {
    const int64_t numPairs = pairs.shape.at(0), numAtoms = positions.shape.at(1);
    const auto isSound = [&](int64_t frame) {
        const Vec3* atoms = positions.as<Vec3>() + frame * numAtoms;
        std::optional<Lattice> lattice;
        if (boxes.bytes > 0)
            lattice.emplace(boxes.as<Box>()[frame], std::array{true, true, true});
        for (const int32_t* pair = pairs.as<int32_t>(); pair != pairs.as<int32_t>() + 2 * numPairs; pair += 2) {
            Vec3 delta = atoms[pair[1]] - atoms[pair[0]];
            if (lattice && delta.dot(delta) > limit * limit)
                delta = lattice->nearestImage(delta);
            if (delta.dot(delta) > limit * limit)
                return false;
        }
        return true;
    };
    return forEachFrame(positions.shape.at(0), numPairs / 8, isSound) >= 0;
}

void renumber(const ArrayView& indices, const ArrayView& numbers) {
    const auto count = static_cast<uint32_t>(numbers.bytes / sizeof(int32_t));
    const auto* table = numbers.as<uint32_t>();
    auto* first = indices.as<uint32_t>();
    for (uint32_t* index = first; index != first + indices.bytes / sizeof(uint32_t); index++) {
        if (*index >= count)
            fail("there is no atom ", *index, " among the ", count, " that were read");
        *index = table[*index];
    }
}

} // namespace DensityPlugin
