#pragma once

#include "MeasureCode.h"
#include "SymmetricPath.h"
#include "area/AreaSums.h"
#include "formula/DeviceSteps.h"
#include "mesh/MeshPath.h"
#include "pairs/Tiles.h"

namespace DensityPlugin {

/** Queues the kernels that sum a density's pairs, by the path that suits each system. */
class DensitySums {
public:
    explicit DensitySums(Device& device);

    void configure(std::shared_ptr<const DensitySettings> newSettings);
    const DensitySettings& getSettings() const { return *settings; }
    /** Must precede the other calls for an Input that may be ragged, or that follows one. */
    void followSystems(const Input& input);
    /** Must precede the repeating of recorded kernels, which then see a Context's current global parameters. */
    void followGlobals(const Input& input);
    /** What a query that does not wait needs of a live Context's positions. */
    Use getUse() const { return readsPositions ? Use::Unwrapped : Use::AnyImage; }
    /** How many systems, from this one on, go into one call of sum(). */
    int getBatchSize(const Input& input, int64_t firstSystem) const;

    /** Gathers a batch and sums its pairs. With `mayWait`, long work is waited for in slices and can be interrupted. */
    void sum(const Input& input, int64_t firstSystem, int numSystems, int slot, bool mayWait);
    /** Gathers a live Context and sums its pairs so that addForces() can follow, which rules out the mesh. */
    void sumForForces(const Input& input);
    /** Launches a kernel with a thread for each row. It takes ROW_PARAMETERS, of rowValue.cc, and then `rest`. */
    void finish(KernelName name, const Arguments& rest);
    /** Adds the forces of the frame that was summed last, given each atom's weight. A formula adds to `slopes` too. */
    void addForces(Buffer& weights, Buffer& forceSums, Buffer& slopes);

    /** The bytes in a Scalar. */
    int64_t getScalarSize() const { return wide ? sizeof(double) : sizeof(float); }

private:
    /** In ImageCells a source may have several images in range. */
    enum class Path { Tiles, Symmetric, Cells, ImageCells, Areas, Steps };
    /** Systems share a batch only if they agree on this, so that a system's values do not depend on its batch. */
    struct Plan {
        Path path;
        /** The rows of a thread on the tiles, the subwarpBits on the cells, or what the strips or steps go by. */
        int width;

        bool operator==(const Plan& other) const { return path == other.path && width == other.width; }
    };

    /** What a batch is summed for. */
    struct Request {
        int64_t firstSystem;
        int numSystems, slot;
        bool mayWait, isForForces;
        /** Whether a census found the atoms in groups that lie far apart. */
        bool isScattered = false;
    };

    /** The best plan without a mesh. */
    Plan choosePlan(const Input& input, int64_t system) const;
    bool isSymmetric(int64_t system) const;
    /** The nanoseconds that the tiles or the strips take for a system, on the GPU of the mesh's costs. */
    double estimateDirectCost(int64_t system) const;
    bool mayUseMesh(const Input& input, int64_t system) const;
    void sumDirectly(const Input& input, const Request& request);

    Device& device;
    bool wide;
    std::shared_ptr<const DensitySettings> settings;
    Buffer numPartners{device};
    RowSums rowSums{device};
    AreaSums areas{device};
    Plan plan = {Path::Tiles, 1};
    /** Whether the last batch was summed over all pairs, and not by cells or a mesh. */
    bool hasAllPairs = false;
    /** Whether a formula reads x, y or z. */
    bool readsPositions = false;
    /** The most images that each of its pairs may have had. */
    int64_t imagesPerPair = 1;

public:
    MeasureCode measure{device, wide};
    PairSearch points{device, wide};

private:
    Tiles tiles{device, points}, forceTiles{device, points};
    SymmetricPath strips{device, points};
    MeshPath mesh{device, points};
    DeviceSteps steps{device, points};
};

} // namespace DensityPlugin
