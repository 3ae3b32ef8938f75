#include "HostGather.h"
#include "HostResults.h"

namespace DensityPlugin {

namespace {

template <class Number>
void copyAtoms(const Frames& frames, int64_t frame, const std::vector<int>& atoms, std::vector<Vec3>& positions) {
    const Number* data = static_cast<const Number*>(frames.data) + frame * frames.numAtoms * frames.dimensions;
    for (const int atom : atoms) {
        const Number* x = data + static_cast<int64_t>(atom) * frames.dimensions;
        positions[atom] = Vec3(x[0], x[1], frames.dimensions == 3 ? x[2] : 0);
    }
}

} // namespace

void HostGather::gather(const Input& input, int64_t frame, std::vector<Vec3>& positions) const {
    positions.resize(input.getNumAtoms());
    if (input.isLive()) {
        const std::vector<Vec3>& current = *getData(context).positions;
        for (const int atom : usedAtoms)
            positions[atom] = current[atom];
    } else if (input.getFrames().devicePositions) {
        failNoDeviceInput();
    } else if (input.getFrames().type == DataType::Float32) {
        copyAtoms<float>(input.getFrames(), frame, usedAtoms, positions);
    } else {
        copyAtoms<double>(input.getFrames(), frame, usedAtoms, positions);
    }
    for (const int atom : usedAtoms)
        if (!isWithin(positions[atom], Limits::largestLength))
            input.failBadPosition(frame, atom);
    positions.insert(positions.end(), input.getProbes().begin(), input.getProbes().end());
}

} // namespace DensityPlugin
