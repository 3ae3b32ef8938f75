#pragma once

#include "pairs/RowSums.h"

namespace DensityPlugin {

/** The distance product of each system of a batch with itself, using each pair once. See symmetricProduct.cc. */
class SymmetricPath {
public:
    SymmetricPath(Device& device, PairSearch& points) : device(device), points(points) {}

    /** Whether the device has the kernel, and a system has enough atoms for its strips. */
    bool suits(int numAtoms) const;
    /** Whether a system's differences are taken between whole-number coordinates. A batch must agree on this. */
    static bool needsWholeNumbers(int numAtoms, bool isPeriodic);
    /** For the batch that was placed last. `rowSums` must have been reserved in fixed point, and cleared. */
    void launch(bool hasWholeNumbers, bool mayWait, RowSums& rowSums);

private:
    Device& device;
    PairSearch& points;
    Table<int64_t> firstTiles{device};
};

} // namespace DensityPlugin
