#include "GridQueries.h"
#include "analyzer/AnalyzerContext.h"
#include "openmmdensity/Analyzer.h"
#include "support/Require.h"
#include <cmath>

namespace DensityPlugin {

void requireGrid(const Grid& grid) {
    requireFloatType("a grid's dtype", grid.type);
    double numPoints = 1;
    for (int k = 0; k < 3; k++) {
        requirePositive("spacing", grid.spacing[k]);
        if (grid.shape[k] < 0 || grid.shape[k] > Limits::gridPoints)
            fail("a grid's shape must lie between 0 and the limit of ", Limits::gridPoints, ", got ", grid.shape[k]);
        const auto extent = static_cast<double>(grid.shape[k]);
        if (!(std::abs(grid.origin[k]) + extent * grid.spacing[k] <= Limits::largestLength))
            fail("a grid's origin must be finite, got ", grid.origin);
        numPoints *= extent;
    }
    if (numPoints > Limits::gridPoints)
        fail("the grid has ", numPoints, " points, and the limit is ", Limits::gridPoints,
             "; use a wider spacing or a smaller region");
}

void GridQueries::prepare(const Input& input, const Measure& measure, const Selection& newSelection, const Grid& grid) {
    input.requireEqualSystems();
    requireGrid(grid);
    const int numAtoms = input.getNumAtoms();
    if (!(settings && settings->points.numAtoms == numAtoms && settings->measure == measure &&
          selection == newSelection)) {
        const auto newSettings =
            std::make_shared<const DensitySettings>(DensitySettings(measure, newSelection, numAtoms).withProbes(0));
        kernel->configure(newSettings);
        settings = newSettings;
        selection = newSelection;
    }
    settings->requireFewImages(input);
}

void Analyzer::densityOnGrid(const Frames& frames, const Measure& measure, const Selection& selection, const Grid& grid,
                             Results& results) {
    const Input input(frames);
    const auto lock = context->lock();
    auto& grids = queries->get<GridQueries>();
    grids.prepare(input, measure, selection, grid);
    grids.getKernel()->computeMaps(input, grid, results);
}

} // namespace DensityPlugin
