#pragma once

#include "geometry/Input.h"
#include "runtime/Buffer.h"

namespace DensityPlugin {

/** Keeps the Geometry of each system of a batch on the device. Many boxes are reduced there, by boxes.cc. */
class Boxes {
public:
    explicit Boxes(Device& device) : geometries(device), device(device) {}

    void update(const Input& input, int64_t first, int numSystems);
    /** System k of the batch has geometries[k * stride]. */
    int getStride() const { return stride; }
    /** Whether any basis may have vectors that are not at right angles. */
    bool isSkewed() const { return skewed; }
    /** A system's Lattice, wherever its box is. It fails if that is bad. This is for messages, and ends the batch. */
    Lattice fetchLattice(const Input& input, int64_t system);
    [[noreturn]] void failBadBox(const Input& input, int64_t system);

    Buffer geometries;

private:
    void uploadShared(const Lattice& lattice);
    void reduce(Memory& source, const DeviceTensor& tensor, int64_t firstElement, int dimensions, int numSystems);

    Device& device;
    Table<Box> hostBoxes{device};
    Table<char> periodic{device};
    Buffer copies{device};
    /** What `geometries` was made from, if that may be used again. */
    std::optional<Lattice> sharedLattice;
    bool isFromHostBoxes = false;
    int stride = 0;
    bool skewed = false;
};

/** INPUT_TYPE, for a kernel that reads float32 or float64. */
std::string defineInputType(DataType type);

} // namespace DensityPlugin
