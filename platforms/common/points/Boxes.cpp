#include "Boxes.h"
#include "support/Errors.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

/** Reducing a box is a long chain of operations, so few share a multiprocessor. */
constexpr int BOXES_PER_BLOCK = 32;

bool isTilted(const Box& box) {
    return box[0][1] != 0 || box[0][2] != 0 || box[1][0] != 0 || box[1][2] != 0 || box[2][0] != 0 || box[2][1] != 0;
}

} // namespace

std::string defineInputType(DataType type) {
    return defineIf(true, "INPUT_TYPE", type == DataType::Float32 ? "float" : "double");
}

void Boxes::uploadShared(const Lattice& lattice) {
    stride = 0;
    isFromHostBoxes = false;
    if (sharedLattice == lattice)
        return;
    const Box& box = lattice.getBox();
    const Geometry g = deriveGeometry(box, {box[0] != Vec3(), box[1] != Vec3(), box[2] != Vec3()});
    skewed = g.basis[1].x != 0 || g.basis[2].x != 0 || g.basis[2].y != 0;
    sharedLattice.reset();
    geometries.assign(std::vector<Geometry>{g});
    sharedLattice = lattice;
}

void Boxes::reduce(Memory& source, const DeviceTensor& tensor, int64_t firstElement, int dimensions, int numSystems) {
    device.launch({"boxes.cc", "reduceBoxes", defineInputType(tensor.type)}, numSystems, BOXES_PER_BLOCK, source,
                  firstElement, tensor.count == 1 ? 0 : tensor.strides[0], tensor.strides[1], tensor.strides[2],
                  dimensions, periodic, numSystems, copies.fit<Box>(numSystems), geometries.fit<Geometry>(numSystems));
}

void Boxes::update(const Input& input, int64_t first, int numSystems) {
    if (!input.hasManyLattices())
        return uploadShared(input.getLattice(0));
    const Frames& frames = input.getFrames();
    sharedLattice.reset();
    stride = 1;
    std::vector<char> flags(numSystems);
    for (int k = 0; k < numSystems; k++)
        flags[k] = static_cast<char>(toBits(input.getPeriodicAxes(first + k)));
    const bool isCurrent = !periodic.update(std::move(flags)) && isFromHostBoxes;
    isFromHostBoxes = false;
    if (const std::optional<DeviceTensor>& tensor = frames.deviceBoxes) {
        skewed = true;
        const int64_t firstElement = tensor->count == 1 ? 0 : first * tensor->strides[0];
        return reduce(*device.borrow(*tensor), *tensor, firstElement, frames.dimensions, numSystems);
    }
    const bool isOneBox = frames.boxes.size() == 1;
    const auto begin = frames.boxes.begin() + (isOneBox ? 0 : first);
    const auto end = begin + (isOneBox ? 1 : numSystems);
    if (hostBoxes.update({begin, end}) || !isCurrent) {
        skewed = std::any_of(begin, end, isTilted);
        reduce(hostBoxes.get(), {nullptr, DataType::Float64, 0, end - begin, {9, 3, 1}}, 0, 3, numSystems);
        // The result is kept for later calls, so an exception must not drop this kernel from a chain.
        device.flush();
    }
    isFromHostBoxes = true;
}

Lattice Boxes::fetchLattice(const Input& input, int64_t system) {
    if (!input.hasDeviceBoxes())
        return input.getLattice(system);
    update(input, system, 1);
    Box box;
    device.download(copies.get(), 0, box.data(), sizeof(Box));
    try {
        return {box, input.getPeriodicAxes(system)};
    } catch (const OpenMM::OpenMMException& error) {
        fail(error.what(), input.describeFrame(system));
    }
}

void Boxes::failBadBox(const Input& input, int64_t system) {
    fetchLattice(input, system);
    fail("box is singular or not finite", input.describeFrame(system));
}

} // namespace DensityPlugin
