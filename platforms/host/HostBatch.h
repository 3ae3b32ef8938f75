#pragma once

#include "HostGather.h"

namespace DensityPlugin {

/** One system of a batch, or one frame of a stack, while a thread works on it. Atoms have their indices in the frame.
 */
class OpenSystem {
public:
    const std::vector<Vec3>& getPositions() const { return *positions; }
    const Lattice& getLattice() const { return *lattice; }
    const std::vector<int>& getParticles() const { return *particles; }
    /** They keep their order. If they equal the particles, both are one object. */
    const std::vector<int>& getSources() const { return *sources; }

private:
    friend class HostBatch;

    const std::vector<Vec3>* positions = nullptr;
    const Lattice* lattice = nullptr;
    const std::vector<int>*particles = nullptr, *sources = nullptr;
    /** What the pointers point to, if it is not shared with other systems. */
    std::vector<Vec3> ownPositions;
    std::vector<int> ownParticles, ownSources;
};

/** The systems of an Input in host memory. */
class HostBatch {
public:
    /** The arguments must outlive its use. `positions` is scratch. */
    HostBatch(const Input& input, const PointSet& points, const HostGather& gatherer, std::vector<Vec3>& positions);

    /** The atoms of the frame that all systems share, which must be gathered first. A stack has none. */
    int64_t countSharedAtoms() const { return isStack ? 0 : gatherer.countAtoms(); }
    /** Gathers a range of those. Safe across threads. */
    void gatherSharedAtoms(int64_t begin, int64_t end) { gatherer.gatherRange(input, 0, begin, end, positions); }

    int64_t getNumSystems() const { return input.getNumSystems(); }
    int64_t countRows(int64_t number) const;
    /** The particles and the sources of a system, together. */
    int64_t countPoints(int64_t number) const;
    /** Points `system` to the one of this number. Safe across threads. */
    void open(int64_t number, OpenSystem& system) const;

protected:
    const Input& input;
    std::optional<SystemPoints> ragged;
    bool isStack;

private:
    const PointSet& points;
    const HostGather& gatherer;
    std::vector<Vec3>& positions;
    bool hasOneSet;
};

} // namespace DensityPlugin
