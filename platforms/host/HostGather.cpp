#include "HostGather.h"
#include "HostResults.h"

namespace DensityPlugin {

namespace {

template <class Number>
Vec3 readAtom(const Frames& frames, int64_t frame, int atom) {
    const Number* x = static_cast<const Number*>(frames.data) + (frame * frames.numAtoms + atom) * frames.dimensions;
    return Vec3(x[0], x[1], frames.dimensions == 3 ? x[2] : 0);
}

} // namespace

void HostGather::gather(const Input& input, int64_t frame, std::vector<Vec3>& positions) const {
    positions.resize(input.getNumAtoms());
    gatherRange(input, frame, 0, countAtoms(), positions);
    positions.insert(positions.end(), input.getProbes().begin(), input.getProbes().end());
}

void HostGather::gatherRange(const Input& input, int64_t frame, int64_t begin, int64_t end,
                             std::vector<Vec3>& positions) const {
    const auto copyAtoms = [&](auto&& read) {
        for (int64_t k = begin; k < end; k++) {
            const int atom = usedAtoms[k];
            if (!isWithin(positions[atom] = read(atom), Limits::largestLength))
                input.failBadPosition(frame, atom);
        }
    };
    if (input.isLive())
        copyAtoms([&current = *getData(context).positions](int atom) { return current[atom]; });
    else if (input.getFrames().devicePositions)
        failNoDeviceInput();
    else if (input.getFrames().type == DataType::Float32)
        copyAtoms([&](int atom) { return readAtom<float>(input.getFrames(), frame, atom); });
    else
        copyAtoms([&](int atom) { return readAtom<double>(input.getFrames(), frame, atom); });
}

} // namespace DensityPlugin
