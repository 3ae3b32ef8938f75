#pragma once

#include "VectorRoutine.h"
#include "pairs/TileWalk.h"
#include <set>

namespace DensityPlugin {

/**
 * The steps of a formula on the CPU. A task is a range of atoms, or a tile of rows, whose pairs it packs side by side
 * before it runs the Routine on them. The tasks are the same for any number of threads, and so are the bits.
 */
class CpuSteps : public HostSteps {
public:
    /** The threads that the next calls use. */
    Workers workers;

private:
    struct Scratch {
        TileWalk walk;
        std::vector<double> workspace, coordinates, sums;
        std::vector<int64_t> labels, atoms;
        std::vector<Segment> segments;
        std::vector<char> isSure;
    };
    class TileSums;

    void beginFrame() override { built.clear(); }
    void run(const Step& step, const StepFrame& frame) override;
    void runOnAtoms(const VectorRoutine& routine, const std::vector<int>& atoms);
    const Tiling& arrange(const Step& step, const StepFrame& frame);

    const FormulaLoops& loops = chooseLoops<FormulaLoops>();
    /** By their rows and columns, and those of them that are of the present frame. */
    std::map<std::pair<Side, Side>, Tiling> tilings;
    std::set<std::pair<Side, Side>> built;
    std::vector<Own<Scratch>> scratches;
};

} // namespace DensityPlugin
