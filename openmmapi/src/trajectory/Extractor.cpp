#include "Extractor.h"
#include "support/FrameThreads.h"

namespace DensityPlugin {

int findNonFinite(const Vec3* positions, int64_t count) {
    // An exponent of all ones carries into the sign. Unlike a loop of comparisons, this one is vectorised.
    constexpr uint64_t EXPONENT = uint64_t{0x7ff} << 52, LOWEST_OF_EXPONENT = uint64_t{1} << 52;
    const auto* bytes = reinterpret_cast<const uint8_t*>(positions);
    const uint64_t carries = runWide([=] {
        uint64_t found = 0;
        for (int64_t k = 0; k < 3 * count; k++) {
            uint64_t bits = 0;
            std::memcpy(&bits, bytes + k * sizeof(bits), sizeof(bits));
            found |= (bits & EXPONENT) + LOWEST_OF_EXPONENT;
        }
        return found;
    });
    const auto isBad = [](const Vec3& x) {
        return !std::isfinite(x[0]) || !std::isfinite(x[1]) || !std::isfinite(x[2]);
    };
    return carries >> 63 == 0 ? -1 : static_cast<int>(std::find_if(positions, positions + count, isBad) - positions);
}

FrameFault Extractor::apply(Vec3* positions, const Box* boxes, int64_t numFrames, const AtomRows& chosen,
                            double* out) const {
    std::vector<FrameFault> faults(numFrames);
    const int64_t refused = forEachFrame(numFrames, numAtoms / 4, [&](int64_t frame) {
        Vec3* own = positions + frame * numAtoms;
        if (const int atom = findNonFinite(own, numAtoms); atom >= 0)
            faults[frame] = {frame, atom};
        else if (const auto split = joiner.apply(own, boxes[frame]))
            faults[frame] = {frame, -1, split->link, split->length, split->isRing};
        else if (assembly.getNumMolecules() > 1 && !std::isnan(boxes[frame][0][0]))
            assembly.apply(own, Lattice(boxes[frame], {true, true, true}));
        chosen.fill(out + 3 * chosen.count * frame, [own](int64_t atom, int axis) { return own[atom][axis]; });
        return faults[frame].frame < 0;
    });
    return refused < 0 ? FrameFault() : faults[refused];
}

} // namespace DensityPlugin
