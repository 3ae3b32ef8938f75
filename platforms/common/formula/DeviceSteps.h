#pragma once

#include "RoutineCode.h"
#include "formula/Program.h"
#include "pairs/RowSums.h"
#include "pairs/Tiles.h"
#include <set>

namespace DensityPlugin {

/** Queues the steps of a formula, each as a kernel that is written for it. The host waits for none of them. */
class DeviceSteps {
public:
    DeviceSteps(Device& device, PairSearch& points) : device(device), points(points) {}

    /** Fails if a step is too large for a kernel. */
    void configure(std::shared_ptr<const Program> newProgram, double newRange);
    void followGlobals(const Input& input) { operands.followGlobals(input); }
    /** Systems may share a batch if this is the same for them, so that their values do not depend on the batch. */
    int describePlan(int64_t system) const;

    /** Gathers a batch, and leaves its values in `rowSums`. The way back may follow only if `isForForces`. */
    void goForward(const Input& input, int64_t firstSystem, int numSystems, int slot, bool mayWait, bool isForForces,
                   RowSums& rowSums);
    /** Given each particle's weight, adds to the forces and to each atom's share of the derivatives. */
    void goBack(Buffer& weights, Buffer& forceSums, Buffer& slopes);

private:
    /** What stays the same for a step. */
    struct Kernel {
        std::string defines;
        bool isCostly;
    };
    /** The arrays of a query that only some steps use. */
    struct Arrays {
        Buffer &values, &weights, &forceSums, &slopes;
    };

    /** The rows and the columns of a step. */
    using Sides = std::pair<Side, Side>;

    static Kernel write(const Step& step, Doubts doubts);
    int chooseSubwarpBits(int64_t numRows, bool isCostly) const;
    int countRows(const Step& step) const;
    /** Writes the short lists of the costly steps, unless they are among those `written`. */
    void writeLists(const std::vector<Step>& steps, const std::vector<Kernel>& kernels, std::set<Sides>& written);
    void launch(const Step& step, const Kernel& kernel, const Arrays& arrays, bool mayWait);

    Device& device;
    PairSearch& points;
    std::shared_ptr<const Program> program;
    double range = 0;
    std::vector<Kernel> forward, backward;
    DeviceOperands operands{device};
    Buffer records{device}, unused{device};
    /** Each step has its own, so that a chain of steps can be queued again as it is. */
    struct TileState {
        Tiles tiles;
        Table<SumSpan> sumSpans;
    };
    std::map<const Step*, TileState> tileStates;
    Buffer partialSums{device};
    std::map<Sides, Buffer> lists;
};

} // namespace DensityPlugin
