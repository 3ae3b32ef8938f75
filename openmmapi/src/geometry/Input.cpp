#include "Input.h"
#include "support/Require.h"
#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

namespace DensityPlugin {

Frames::Frames(const std::vector<Vec3>& positions, std::vector<Box> boxes)
    : data(positions.data()), numAtoms(static_cast<int64_t>(positions.size())), boxes(std::move(boxes)) {
    static_assert(sizeof(Vec3) == 3 * sizeof(double));
}

/** Reducing a thousand boxes takes the host longer than a GPU takes for their lists, so it waits to be asked. */
struct Input::ManyLattices {
    std::mutex mutex;
    std::atomic<bool> isMade = false;
    std::vector<Lattice> list;
};

Input::Input(OpenMM::ContextImpl& context, bool periodic)
    : globals(&context.getParameters()), numAtoms(context.getSystem().getNumParticles()) {
    Box box;
    context.getPeriodicBoxVectors(box[0], box[1], box[2]);
    sharedLattice = std::make_shared<Lattice>(periodic ? Lattice(box, {true, true, true}) : Lattice());
}

Input::Input(const Frames& frames) : frames(&frames), numAtoms(static_cast<int>(frames.numAtoms)) {
    requireFloatType("positions", frames.type);
    if (frames.numAtoms < 0 || frames.numAtoms > Limits::atoms)
        fail("positions has ", frames.numAtoms, " particles, and the limit is ", Limits::atoms);
    if (frames.numFrames < 0 || (frames.dimensions != 2 && frames.dimensions != 3))
        fail("positions cannot have ", frames.numFrames, " frames of ", frames.dimensions, " dimensions");
    if (frames.data == nullptr && !frames.devicePositions && frames.numFrames > 0 && numAtoms > 0)
        fail("positions is a null pointer");
    if (isRagged())
        requireSystems();
    const int64_t numBoxes = frames.deviceBoxes ? frames.deviceBoxes->count : static_cast<int64_t>(frames.boxes.size());
    const char* parts = isRagged() ? " systems" : " frames";
    if (numBoxes > 1 && numBoxes != getNumSystems())
        fail("box must be one box, or one for each of the ", getNumSystems(), parts, ", got ", numBoxes);
    const auto numFlags = static_cast<int64_t>(frames.periodicBySystem.size());
    if (numFlags > 0 && numFlags != getNumSystems())
        fail("periodic must have flags for each of the ", getNumSystems(), parts, ", got ", numFlags);
    if (numBoxes == 0)
        sharedLattice = std::make_shared<Lattice>();
    else if (numBoxes == 1 && numFlags <= 1 && !frames.deviceBoxes)
        sharedLattice = std::make_shared<Lattice>(makeLattice(0));
    else
        manyLattices = std::make_shared<ManyLattices>();
}

void Input::requireSystems() const {
    const std::vector<int64_t>& starts = frames->systems;
    if (frames->isStack || frames->numFrames != 1)
        fail("with systems, positions must be one array of all their atoms, and not a stack of frames");
    if (starts.front() != 0 || starts.back() != numAtoms)
        fail("systems must start with 0 and end with the number of atoms, ", numAtoms, ", got ", starts.front(),
             " and ", starts.back());
    if (const auto end = std::is_sorted_until(starts.begin(), starts.end()); end != starts.end())
        fail("systems must ascend, but system ", end - starts.begin() - 1, " starts at atom ", end[-1],
             " and ends at atom ", end[0]);
}

std::array<bool, 3> Input::getPeriodicAxes(int64_t system) const {
    if (sharedLattice) {
        const Box& box = sharedLattice->getBox();
        return {box[0] != Vec3(), box[1] != Vec3(), box[2] != Vec3()};
    }
    std::array<bool, 3> periodic =
        frames->periodicBySystem.empty() ? frames->periodic : frames->periodicBySystem[system];
    periodic[2] = periodic[2] && frames->dimensions == 3;
    return periodic;
}

Lattice Input::makeLattice(int64_t system) const {
    try {
        return {frames->boxes[frames->boxes.size() == 1 ? 0 : system], getPeriodicAxes(system)};
    } catch (const OpenMM::OpenMMException& error) {
        fail(error.what(), describeFrame(system));
    }
}

const Lattice& Input::getLattice(int64_t system) const {
    if (sharedLattice)
        return *sharedLattice;
    if (frames->deviceBoxes)
        fail("box is in a GPU's memory, and this platform or calculation needs it on the host");
    if (!manyLattices->isMade) {
        const std::lock_guard<std::mutex> lock(manyLattices->mutex);
        std::vector<Lattice>& list = manyLattices->list;
        list.reserve(getNumSystems());
        while (static_cast<int64_t>(list.size()) < getNumSystems())
            list.push_back(makeLattice(static_cast<int64_t>(list.size())));
        manyLattices->isMade = true;
    }
    return manyLattices->list[system];
}

std::vector<int64_t> Input::stackShape(std::vector<int64_t> shape) const {
    if (!isLive() && (frames->isStack || frames->numFrames != 1))
        shape.insert(shape.begin(), frames->numFrames);
    return shape;
}

Input Input::selectFrame(int64_t system, Frames& storage) const {
    if (isLive())
        return *this;
    const int64_t frame = isRagged() ? 0 : system;
    Input single;
    single.frames = &storage;
    single.probes = probes;
    single.selectedSystem = isRagged() ? system : selectedSystem;
    const int64_t skipped = isRagged() ? frames->systems[system] : 0;
    single.firstAtom = firstAtom + skipped;
    single.numAtoms = isRagged() ? static_cast<int>(frames->systems[system + 1] - skipped) : numAtoms;
    single.sharedLattice =
        sharedLattice ? sharedLattice : std::shared_ptr<const Lattice>(manyLattices, &getLattice(system));
    storage.type = frames->type;
    storage.isStack = frames->isStack || frames->numFrames > 1;
    storage.numAtoms = single.numAtoms;
    storage.dimensions = frames->dimensions;
    storage.firstFrame = frames->firstFrame + frame;
    storage.devicePositions = frames->devicePositions;
    if (std::optional<DeviceTensor>& tensor = storage.devicePositions)
        tensor->data = static_cast<const char*>(tensor->data) +
                       (frame * tensor->strides[0] + skipped * tensor->strides[1]) * sizeOf(tensor->type);
    else
        storage.data = static_cast<const char*>(frames->data) +
                       (frame * numAtoms + skipped) * storage.dimensions * sizeOf(storage.type);
    return single;
}

Input Input::withoutBox() const {
    Input open = *this;
    open.sharedLattice = std::make_shared<Lattice>();
    return open;
}

const std::vector<Vec3>& Input::getProbes() const {
    static const std::vector<Vec3> none;
    return probes == nullptr ? none : *probes;
}

Input Input::withProbes(const std::vector<Vec3>& points) const {
    requireEqualSystems();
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

double Input::getGlobal(const std::string& name) const {
    for (const auto* values : {otherGlobals, globals})
        if (values != nullptr && values->count(name) != 0)
            return values->at(name);
    fail("the Context has no global parameter '", name, "'; call Context.reinitialize(preserveState=True)");
}

Input Input::withGlobals(const std::map<std::string, double>& values) const {
    Input changed = *this;
    changed.otherGlobals = &values;
    return changed;
}

void Input::requireSingleFrame() const {
    if (getNumFrames() != 1)
        fail("positions must be a single frame here, got ", getNumFrames());
}

void Input::requireEqualSystems() const {
    if (isRagged())
        fail("this calculation does not take systems; make a call for each");
}

std::string Input::describeFrame(int64_t system) const {
    if (isRagged() || selectedSystem >= 0)
        return " in system " + std::to_string(isRagged() ? system : selectedSystem);
    if (isLive() || (!frames->isStack && frames->numFrames == 1 && frames->firstFrame == 0))
        return "";
    return " in frame " + std::to_string(frames->firstFrame + system);
}

std::string Input::describeAtom(int64_t frame, int atom) const {
    int64_t system = frame;
    if (isRagged())
        system = std::upper_bound(frames->systems.begin(), frames->systems.end(), atom) - frames->systems.begin() - 1;
    return "particle " + std::to_string(firstAtom + atom) + describeFrame(system);
}

void Input::failBadPosition(int64_t frame, int atom) const {
    fail("the position of ", describeAtom(frame, atom), " is not finite: a coordinate is NaN, infinite or beyond ",
         Limits::largestLength, " nm");
}

void Input::failBadValue(int64_t frame, int atom) const {
    fail("the formula's value for ", describeAtom(frame, atom),
         " is NaN or infinite; the particle may have no neighbor, ",
         "coincide with one, or lie beyond a discrete table. select(n, a/n, 0) divides only where n is not 0");
}

} // namespace DensityPlugin
