#pragma once

#include "electrostatics/ElectrostaticsFormulas.h"
#include "runtime/Buffer.h"

namespace DensityPlugin {

namespace Poisson {
#define FORMULA inline
#include "deviceLevel.inc"
#undef FORMULA
} // namespace Poisson

/** Queues a kernel that sets the first bytes of a buffer, a multiple of four, to zero. */
void clearBuffer(Device& device, Buffer& buffer, int64_t bytes);

/** The equations of one grid and their solver. See multigrid.cc. */
class DeviceMultigrid {
public:
    explicit DeviceMultigrid(Device& device) : device(device) {}

    /** What setGrid() needs. */
    static double countBytes(const Poisson::NodeGrid& grid, bool willSolve);
    /** What it holds now. */
    double getBytes() const;

    /** Makes room. The caller then writes the finest level's `edges` and `screening`. */
    void setGrid(const Poisson::NodeGrid& grid, bool willSolve);
    /** Queues the making of the other levels. */
    void prepare();
    /** Queues the start of a solve, from the boundary values in `solution` and 64-bit `sources` times `scale`. */
    void start(Buffer& sources, float scale);
    /** Queues an iteration. */
    void iterate();
    /** Waits for the squared norm of the residual. */
    double readNorm();

private:
    void descend(const Poisson::Level& level);
    void ascend(const Poisson::Level& level);

    Device& device;
    std::vector<Poisson::Level> levels;
    int numParts = 0;
    /** The first four hold all levels. The finest level's `b` is the residual. */
    Buffer inverse{device}, b{device}, results{device}, spares{device}, direction{device};
    Buffer sums{device}, norms{device, Buffer::Kind::Mapped};

public:
    Buffer edges{device}, screening{device}, solution{device};
};

} // namespace DensityPlugin
