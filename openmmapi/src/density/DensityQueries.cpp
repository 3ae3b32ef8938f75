#include "DensityQueries.h"
#include "analyzer/AnalyzerContext.h"
#include "openmmdensity/Analyzer.h"
#include "support/Memory.h"
#include "support/Require.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

/** A grid without a kernel of its own is computed as this many separate points at a time. */
constexpr int64_t POINTS_PER_PIECE = 1 << 18;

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

} // namespace

bool DensityQueries::configure(const Measure& measure, const Selection& newSelection, int numAtoms) {
    if (settings && settings->points.numAtoms == numAtoms && settings->measure == measure && selection == newSelection)
        return false;
    const auto newSettings = std::make_shared<const DensitySettings>(measure, newSelection, numAtoms);
    kernel->configure(newSettings);
    settings = newSettings;
    probeSettings = nullptr;
    selection = newSelection;
    return true;
}

void DensityQueries::prepareProbes(int count) {
    if (probeSettings && static_cast<int>(probeSettings->points.particles.size()) == count)
        return;
    probeSettings = std::make_shared<const DensitySettings>(settings->withProbes(count));
    probeKernel->configure(probeSettings);
}

void DensityQueries::computeAt(const Input& input, const std::vector<Vec3>& points, Results& results) {
    const Input probed = input.withProbes(points);
    prepareProbes(static_cast<int>(points.size()));
    probeKernel->computeValues(probed, results);
}

void DensityQueries::computeOnGrid(const Input& input, const Grid& grid, Results& results) {
    requireGrid(grid);
    const ArraySpec spec = {"values", grid.type, input.stackShape({grid.shape.begin(), grid.shape.end()})};
    auto* values = static_cast<char*>(allocateArray(results, spec, Remedy::frames));
    for (int64_t frame = 0; frame < input.getNumFrames() && grid.getNumPoints() > 0; frame++) {
        Frames storage;
        const Input single = input.selectFrame(frame, storage);
        void* map = values + frame * grid.getNumPoints() * sizeOf(grid.type);
        prepareProbes(0);
        if (!probeKernel->computeGrid(single, grid, map))
            computeGridByPoints(single, grid, map);
    }
}

void DensityQueries::computeGridByPoints(const Input& frame, const Grid& grid, void* values) {
    std::vector<Vec3> points;
    std::vector<double> piece;
    for (int64_t first = 0; first < grid.getNumPoints(); first += POINTS_PER_PIECE) {
        points.resize(std::min(POINTS_PER_PIECE, grid.getNumPoints() - first));
        for (size_t k = 0; k < points.size(); k++) {
            int64_t rest = first + static_cast<int64_t>(k);
            for (int axis = 2; axis >= 0; rest /= grid.shape[axis--])
                points[k][axis] = grid.origin[axis] + grid.spacing[axis] * static_cast<double>(rest % grid.shape[axis]);
        }
        computeAt(frame, points, VectorResults().bind("values", piece));
        for (size_t k = 0; k < points.size(); k++) {
            const double value = grid.offset + grid.scale * piece[k];
            if (grid.type == DataType::Float32)
                static_cast<float*>(values)[first + k] = static_cast<float>(value);
            else
                static_cast<double*>(values)[first + k] = value;
        }
    }
}

std::vector<double> Analyzer::density(const Frames& frames, const Measure& measure, const Selection& selection) {
    std::vector<double> values;
    density(frames, measure, selection, VectorResults().bind("values", values));
    return values;
}

void Analyzer::density(const Frames& frames, const Measure& measure, const Selection& selection, Results& results) {
    const Input input(frames);
    const auto lock = context->lock();
    queries->get<DensityQueries>().configure(measure, selection, input.getNumAtoms());
    queries->get<DensityQueries>().getKernel()->computeValues(input, results);
}

void Analyzer::densityAt(const Frames& frames, const Measure& measure, const Selection& selection,
                         const std::vector<Vec3>& points, Results& results) {
    const Input input(frames);
    const auto lock = context->lock();
    queries->get<DensityQueries>().configure(measure, selection, input.getNumAtoms());
    queries->get<DensityQueries>().computeAt(input, points, results);
}

void Analyzer::densityOnGrid(const Frames& frames, const Measure& measure, const Selection& selection, const Grid& grid,
                             Results& results) {
    const Input input(frames);
    const auto lock = context->lock();
    queries->get<DensityQueries>().configure(measure, selection, input.getNumAtoms());
    queries->get<DensityQueries>().computeOnGrid(input, grid, results);
}

} // namespace DensityPlugin
