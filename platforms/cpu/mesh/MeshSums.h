#pragma once

#include "FarField.h"
#include "mesh/MeshCache.h"
#include "pairs/TileWalk.h"
#include <mutex>

namespace DensityPlugin {

/** What all of a kernel's sums by mesh share. Safe across threads. */
class MeshResources {
public:
    std::shared_ptr<const Influence> getInfluence(const Mesh& mesh, const Workers& workers);

    const MeshLoops& loops = chooseLoops<MeshLoops>();

private:
    std::mutex mutex;
    MeshCache<const Influence> cache;
};

/** A DensitySettings that a mesh might serve, and what follows from it for every frame. */
struct MeshPlan {
    /** Null if the measure has no far part, or if there are so few pairs that the direct sum always wins. */
    static std::unique_ptr<const MeshPlan> create(const DensitySettings& settings, MeshResources& resources);

    const DensitySettings& settings;
    MeshResources& resources;
    MeshSettings mesh;
    bool hasOneSet;
    double directCost;
};

/**
 * A long-ranged density of one frame in linear time: the far parts from a FarField, and the near parts from tiles as
 * for a short-ranged measure. A task is a tile of rows.
 */
class MeshSums {
public:
    /** The lattice must not be periodic. Returns false, and writes nothing, if this frame is better summed directly. */
    bool computeValues(const MeshPlan& plan, const Workers& workers, const std::vector<Vec3>& positions,
                       const Lattice& lattice, double* values);

private:
    struct Scratch {
        TileWalk walk;
        std::vector<NearRow> rows;
    };

    void sumNearParts(const MeshLoops& loops, const Mesh& mesh, const CellList::Cell& tile, Scratch& scratch) const;

    Tiling tiling;
    FarField farField;
    std::vector<float> columnWeights;
    std::vector<Own<Scratch>> scratches;
};

} // namespace DensityPlugin
