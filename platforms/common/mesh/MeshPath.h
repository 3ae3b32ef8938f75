#pragma once

#include "Convolution.h"
#include "DeviceCensus.h"
#include "pairs/RowSums.h"

namespace DensityPlugin {

/**
 * A long-ranged density of one system in linear time: the near parts from the cell list, and the far parts from a mesh.
 * The host chooses the mesh from the positions, so this path waits for the device before it queues its main work.
 */
class MeshPath {
public:
    MeshPath(Device& device, PairSearch& points) : device(device), points(points) {}

    /** Must be called whenever the settings or the systems of a ragged batch change. */
    void forget() { systems.clear(); }
    /** Whether a system is worth a closer look. `directCost` is the nanoseconds that its direct sum would take. */
    bool maySuit(const DensitySettings& settings, const Input& input, int64_t system, double directCost) const;
    /**
     * Within Gather::withOneRun(): queues the sums of that system, which are then its values but for the unit of
     * weight. Returns false if the direct sum is better after all.
     */
    bool sum(const DensitySettings& settings, const Input& input, int64_t system, double directCost, Buffer& weights,
             int slot, bool mayWait, RowSums& rowSums);
    /** Whether the last system that sum() looked at spans far more space than its sources fill. */
    bool wasScattered() const { return isScattered; }

private:
    /** One system's MeshSettings, with their tables moved to the device. */
    struct System {
        System(Device& device, MeshSettings settings);

        MeshSettings settings;
        Buffer ownSources, sourcesByKey;
    };

    System& getSystem(const DensitySettings& settings, int64_t system);

    Device& device;
    PairSearch& points;
    std::map<int64_t, System> systems;
    bool isScattered = false;
    DeviceCensus census{device, points};
    Buffer nodes{device};
    Convolution convolution{device};
};

} // namespace DensityPlugin
