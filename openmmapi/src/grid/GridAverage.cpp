#include "GridQueries.h"
#include "analyzer/AnalyzerContext.h"
#include "openmmdensity/Analyzer.h"
#include "support/Errors.h"

namespace DensityPlugin {

GridAverage::GridAverage(Analyzer& analyzer, const Grid& grid)
    : context(analyzer.context), queries(std::make_unique<GridQueries>(context->getImpl())), grid(grid) {
    requireGrid(grid);
}

GridAverage::~GridAverage() {
    const auto lock = context->lockToRelease();
    // One that has outlived a simulation's Context must not give its memory back to that device.
    if (const GridQueries* own = queries.release(); context->isOpen())
        delete own;
}

void GridAverage::add(const Frames& frames, const Measure& measure, const Selection& selection) {
    const Input input(frames);
    const auto lock = context->lock();
    queries->prepare(input, measure, selection, grid);
    Grid inDouble = grid;
    inDouble.type = DataType::Float64;
    for (int64_t frame = 0; frame < input.getNumFrames(); frame++) {
        Frames storage;
        queries->getKernel()->addToSum(input.selectFrame(frame, storage), inDouble, count == 0);
        count++;
    }
}

void GridAverage::getMean(Results& results) const {
    const auto lock = context->lock();
    if (count == 0)
        fail("there is no map yet, as no frame has been added");
    queries->getKernel()->computeMean(grid, count, results);
}

} // namespace DensityPlugin
