#pragma once

#include "openmm/Vec3.h"
#include "openmmdensity/Frames.h"
#include "openmmdensity/Measure.h"
#include "openmmdensity/Selection.h"
#include <atomic>

namespace DensityPlugin {

class Analyzer;
class AnalyzerContext;
class GridQueries;

/** A map to compute. Point (i, j, k) lies at origin + (i, j, k) * spacing, in nm, and holds offset + scale * value. */
struct Grid {
    OpenMM::Vec3 origin;
    OpenMM::Vec3 spacing;
    std::array<int64_t, 3> shape = {0, 0, 0};
    /** Float32 or Float64. */
    DataType type = DataType::Float64;
    double scale = 1;
    double offset = 0;

    int64_t getNumPoints() const { return shape[0] * shape[1] * shape[2]; }
};

/**
 * The mean of a density's maps over frames. The sum is kept in double where the Analyzer makes the maps, so on a GPU
 * only the mean ever crosses to the host. It may outlive the Analyzer.
 */
class GridAverage {
public:
    /** An average of no frames yet. Throws OpenMMException if the grid is not finite or has too many points. */
    GridAverage(Analyzer& analyzer, const Grid& grid);
    ~GridAverage();
    GridAverage(const GridAverage&) = delete;
    GridAverage& operator=(const GridAverage&) = delete;

    /**
     * Adds the map of each frame, as Analyzer::densityOnGrid() gives it. If a frame is bad it throws OpenMMException,
     * and those before it stay in the mean.
     */
    void add(const Frames& frames, const Measure& measure, const Selection& selection);
    /** The number of frames so far. */
    int64_t getCount() const { return count; }
    /** The mean, as the array "values" of the grid's shape and type. Throws OpenMMException if there are no frames. */
    void getMean(Results& results) const;

private:
    std::shared_ptr<AnalyzerContext> context;
    std::unique_ptr<GridQueries> queries;
    Grid grid;
    std::atomic<int64_t> count = 0;
};

} // namespace DensityPlugin
