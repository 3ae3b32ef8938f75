#pragma once

#include "HostGather.h"
#include "density/DensitySettings.h"
#include <functional>

namespace DensityPlugin {

/** The density of a ragged batch on the host, as that of each system alone. Safe across threads. */
class RaggedDensity {
public:
    /** Writes the values of a frame, whose settings count its atoms from 0. */
    using Evaluate = std::function<void(const DensitySettings& settings, const std::vector<Vec3>& positions,
                                        const Lattice& lattice, double* values)>;

    /** Gathers the positions. The settings and the input must outlive it. */
    RaggedDensity(const DensitySettings& settings, const Input& input, const HostGather& gatherer);

    int64_t countAtoms(int64_t system) const { return systems.starts[system + 1] - systems.starts[system]; }
    /** Puts the values of one system in their places among those of the batch. */
    void compute(int64_t system, double* values, const Evaluate& evaluate) const;

private:
    const DensitySettings& settings;
    const Input& input;
    SystemPoints systems;
    /** The settings without anything that has an entry for each atom. */
    DensitySettings shared;
    std::vector<Vec3> positions;
};

} // namespace DensityPlugin
