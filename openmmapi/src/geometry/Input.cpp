#include "Input.h"
#include "support/Require.h"
#include <cmath>

namespace DensityPlugin {

Frames::Frames(const std::vector<Vec3>& positions, std::vector<Box> boxes)
    : data(positions.data()), numAtoms(static_cast<int64_t>(positions.size())), boxes(std::move(boxes)) {
    static_assert(sizeof(Vec3) == 3 * sizeof(double));
}

Input::Input(OpenMM::ContextImpl& context, bool periodic) : numAtoms(context.getSystem().getNumParticles()) {
    Box box;
    context.getPeriodicBoxVectors(box[0], box[1], box[2]);
    lattices.push_back(periodic ? Lattice(box, {true, true, true}) : Lattice());
}

Input::Input(const Frames& frames) : frames(&frames), numAtoms(static_cast<int>(frames.numAtoms)) {
    requireFloatType("positions", frames.type);
    if (frames.numAtoms < 0 || frames.numAtoms > Limits::atoms)
        fail("positions has ", frames.numAtoms, " particles, and the limit is ", Limits::atoms);
    if (frames.numFrames < 0 || (frames.dimensions != 2 && frames.dimensions != 3))
        fail("positions cannot have ", frames.numFrames, " frames of ", frames.dimensions, " dimensions");
    if (frames.data == nullptr && frames.numFrames > 0 && numAtoms > 0)
        fail("positions is a null pointer");
    const auto numBoxes = static_cast<int64_t>(frames.boxes.size());
    if (numBoxes > 1 && numBoxes != frames.numFrames)
        fail("box must be one box, or one for each of the ", frames.numFrames, " frames, got ", numBoxes);
    std::array<bool, 3> periodic = frames.periodic;
    periodic[2] = periodic[2] && frames.dimensions == 3;
    for (int64_t frame = 0; frame < numBoxes; frame++) {
        try {
            lattices.emplace_back(frames.boxes[frame], periodic);
        } catch (const OpenMM::OpenMMException& error) {
            fail(error.what(), describeFrame(frame));
        }
    }
    if (lattices.empty())
        lattices.emplace_back();
}

std::vector<int64_t> Input::stackShape(std::vector<int64_t> shape) const {
    if (!isLive() && (frames->isStack || frames->numFrames != 1))
        shape.insert(shape.begin(), frames->numFrames);
    return shape;
}

Input Input::selectFrame(int64_t frame, Frames& storage) const {
    if (isLive())
        return *this;
    storage.type = frames->type;
    storage.isStack = frames->isStack || frames->numFrames > 1;
    storage.numAtoms = numAtoms;
    storage.dimensions = frames->dimensions;
    storage.firstFrame = frames->firstFrame + frame;
    storage.data =
        static_cast<const char*>(frames->data) + frame * numAtoms * storage.dimensions * sizeOf(storage.type);
    Input single;
    single.frames = &storage;
    single.probes = probes;
    single.numAtoms = numAtoms;
    single.lattices = {getLattice(frame)};
    return single;
}

Input Input::withoutBox() const {
    Input open = *this;
    open.lattices = {Lattice()};
    return open;
}

const std::vector<Vec3>& Input::getProbes() const {
    static const std::vector<Vec3> none;
    return probes == nullptr ? none : *probes;
}

Input Input::withProbes(const std::vector<Vec3>& points) const {
    if (static_cast<int64_t>(points.size()) > Limits::atoms)
        fail("points has ", points.size(), " rows, and the limit is ", Limits::atoms);
    for (size_t k = 0; k < points.size(); k++)
        for (int axis = 0; axis < 3; axis++)
            if (!(std::abs(points[k][axis]) <= Limits::largestLength))
                fail("points must be finite, got ", points[k], " for point ", k);
    Input probed = *this;
    probed.probes = &points;
    return probed;
}

void Input::requireSingleFrame() const {
    if (getNumFrames() != 1)
        fail("positions must be a single frame here, got ", getNumFrames());
}

std::string Input::describeFrame(int64_t frame) const {
    if (isLive() || (!frames->isStack && frames->numFrames == 1 && frames->firstFrame == 0))
        return "";
    return " in frame " + std::to_string(frames->firstFrame + frame);
}

void Input::failBadPosition(int64_t frame, int atom) const {
    fail("the position of particle ", atom, describeFrame(frame),
         " is not finite: a coordinate is NaN, infinite or beyond ", Limits::largestLength, " nm");
}

} // namespace DensityPlugin
