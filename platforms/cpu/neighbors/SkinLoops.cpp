// The loops of a Skin. Lanes run over the candidates of one row.

#include "SkinLoops.h"
#include "simd/ColumnLoops.h"

namespace DensityPlugin {
namespace {

using FourFloats = float __attribute__((vector_size(16)));
using FourInts = int32_t __attribute__((vector_size(16)));

void movePoints(const SkinPoint* points, int count, const SkinPoint* moves, bool keepsAtoms, SkinPoint* moved) {
    for (int place = 0; place < count; place++) {
        const int atom = points[place].label;
        // As a float a label is subnormal, and some processors are slow to add those.
        const auto start = reinterpret_cast<FourFloats>(load<FourInts>(points + place) & FourInts{-1, -1, -1, 0});
        auto bits = reinterpret_cast<FourInts>(start + load<FourFloats>(moves + atom));
        bits[3] = keepsAtoms ? atom : place;
        store(moved + place, bits);
    }
}

DENSITY_FLATTEN FilteredRow filterRow(const SkinPoint* points, const SkinPoint& row, const uint16_t* candidates,
                                      int count, float doubt, int* found) {
    const Vectors position = broadcast(row.x);
    Floats leastGap = 1;
    int* next = found;
    for (const uint16_t* end = candidates + count; candidates < end; candidates += LANES) {
        Floats parts[4];
        loadRows([&](int lane) { return reinterpret_cast<const float*>(points + candidates[lane]); }, parts);
        const Vectors d = Vectors{parts[0], parts[1], parts[2]} - position;
        const Floats excess = multiplyAdd(d.z, d.z, multiplyAdd(d.y, d.y, multiplyAdd(d.x, d.x, -1)));
        leastGap = min(leastGap, abs(excess));
        const Packer packer(toLaneSet(toBits(excess)));
        packer.write(next, toBits(parts[3]));
        next += packer.size();
    }
    return {static_cast<int>(next - found), toLaneSet(leastGap < doubt) == 0};
}

} // namespace

DENSITY_DEFINE_LOOPS(SkinLoops, movePoints, filterRow, LANES)

} // namespace DensityPlugin
