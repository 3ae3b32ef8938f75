#pragma once

#include "AreaLoops.h"
#include "area/ExactAreas.h"
#include "pairs/TileWalk.h"

namespace DensityPlugin {

/** The settings' sphere points as the loops take them. */
class AreaPlan {
public:
    explicit AreaPlan(const DensitySettings& settings);
    AreaPlan(const AreaPlan&) = delete;
    AreaPlan& operator=(const AreaPlan&) = delete;

    const DensitySettings& settings;
    const AreaLoops& loops = chooseLoops<AreaLoops>();
    PatchedSphere sphere{};

private:
    std::array<std::vector<float>, 3> points, centres;
};

/**
 * The areas of one frame. A task is a tile of rows, which brings the images in its reach into float coordinates. A row
 * with a point too near the rim of a cap is done again in double, so the counts are those of ExactAreas.
 */
class AreaTiles {
public:
    void compute(const AreaPlan& plan, const Workers& workers, const std::vector<Vec3>& positions,
                 const Lattice& lattice, double* values);

private:
    struct Scratch {
        TileWalk walk;
        std::vector<float> caps;
    };

    Columns collectColumns(const AreaPlan& plan, const CellList::Cell& tile, double scale, Scratch& scratch) const;

    Tiling tiling;
    std::vector<float> columnRadii;
    std::vector<Own<Scratch>> scratches;
};

} // namespace DensityPlugin
