#include "RawArrays.h"
#include "Bytes.h"
#include "support/FrameThreads.h"
#include <limits>

namespace DensityPlugin {

namespace {

constexpr float UNWRITTEN = 1e30F;
/** A call of the system takes as long as converting about this many atoms. */
constexpr int64_t ATOMS_PER_CALL = 100;

template <class Number, bool IS_BIG_ENDIAN>
bool readFrame(int file, int64_t offset, const ArrayLayout& layout, const AtomRows& rows, double* out) {
    constexpr int64_t SIZE = sizeof(Number);
    const int64_t span = (rows.end - rows.first) * SIZE, first = rows.first;
    uint8_t* bytes = getScratch<uint8_t>(3 * span);
    const auto convert = [bytes, perNm = layout.perNm, divide = FloatDivisor(layout.perNm)](int64_t index) {
        auto number = loadNumber<Number, IS_BIG_ENDIAN>(bytes + index * SIZE);
        number = std::abs(number) < UNWRITTEN ? number : std::numeric_limits<Number>::quiet_NaN();
        return SIZE == sizeof(float) ? divide(static_cast<float>(number)) : number / perNm;
    };
    if (layout.axisBytes == SIZE) {
        if (readAt(file, offset + 3 * first * SIZE, 3 * span, bytes) < 3 * span)
            return false;
        rows.fill(out, [=](int64_t atom, int axis) { return convert(3 * (atom - first) + axis); });
        return true;
    }
    for (int axis = 0; axis < 3; axis++)
        if (readAt(file, offset + axis * layout.axisBytes + first * SIZE, span, bytes + axis * span) < span)
            return false;
    rows.fill(out, [=](int64_t atom, int axis) { return convert(axis * (span / SIZE) + atom - first); });
    return true;
}

} // namespace

int64_t readPositions(int file, const int64_t* offsets, int64_t numFrames, const ArrayLayout& layout,
                      const AtomRows& rows, double* out) {
    const auto read = layout.numberBytes == sizeof(float)
                          ? (layout.isBigEndian ? readFrame<float, true> : readFrame<float, false>)
                          : (layout.isBigEndian ? readFrame<double, true> : readFrame<double, false>);
    return forEachFrame(numFrames, rows.end - rows.first + ATOMS_PER_CALL, [&](int64_t frame) {
        return read(file, offsets[frame], layout, rows, out + 3 * rows.count * frame);
    });
}

int64_t readRecords(int file, const int64_t* offsets, int64_t count, int64_t size, uint8_t* out) {
    return forEachFrame(count, ATOMS_PER_CALL,
                        [&](int64_t k) { return readAt(file, offsets[k], size, out + k * size) == size; });
}

} // namespace DensityPlugin
