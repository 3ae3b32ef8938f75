#pragma once

#include "density/DensitySettings.h"
#include "geometry/Input.h"
#include "openmm/KernelImpl.h"
#include "openmmdensity/Grid.h"

namespace DensityPlugin {

/** A density's maps on a grid, and a sum of such maps that stays where they are made. Grids have been checked. */
class CalcGridKernel : public OpenMM::KernelImpl {
public:
    static std::string Name() { return "DensityPluginCalcGrid"; }
    explicit CalcGridKernel(const OpenMM::Platform& platform) : KernelImpl(Name(), platform) {}

    /** The settings have no particles. */
    virtual void configure(std::shared_ptr<const DensitySettings> settings) = 0;
    /** Gives "values": the grid's type, of input.stackShape(the grid's shape). */
    virtual void computeMaps(const Input& input, const Grid& grid, Results& results) = 0;

    /** Adds the map of a single frame to the sum, or starts the sum with it. If it throws, the sum is unchanged. */
    virtual void addToSum(const Input& frame, const Grid& grid, bool isFirst) = 0;
    /** Gives "values": the sum divided by `count`, which is at least 1. */
    virtual void computeMean(const Grid& grid, int64_t count, Results& results) = 0;
};

/** The result for the frames of an Input, or without one for a single map. */
ArraySpec describeMaps(const Grid& grid, const Input* input = nullptr);

/** What to do about a grid that is too large for memory. */
constexpr const char* SMALLER_GRID = "use a wider spacing or a smaller region, or pass fewer frames in each call";

/** The position of an element of a map. */
Vec3 findGridPoint(const Grid& grid, int64_t index);

/** For a measure or grid that bricks do not suit: calls visit(points, index of the first) for pieces of the grid. */
void forEachPiece(const Grid& grid, const DensitySettings& settings,
                  const std::function<void(const std::vector<Vec3>&, int64_t)>& visit);

} // namespace DensityPlugin
