#pragma once

#include "electrostatics/ElectrostaticsFormulas.h"
#include <array>
#include <functional>
#include <vector>

namespace DensityPlugin::Poisson {

/** Calls task(index) for every index below a count, on the platform's threads. */
using TaskRunner = std::function<void(int64_t count, const std::function<void(int64_t)>& task)>;

using Place = std::array<float, 3>;

inline Place toPlace(const SoluteAtom& atom) {
    return {static_cast<float>(atom.x[0]), static_cast<float>(atom.x[1]), static_cast<float>(atom.x[2])};
}

/** The cover and the nearness of one frame's points: see nodeGrid.inc and molecularSurface.inc. */
class HostSurface {
public:
    /** Both are exact within `step` of the surface. The atoms must outlive this. */
    HostSurface(const std::vector<SoluteAtom>& atoms, const Medium& medium, float step, const TaskRunner& runTasks);

    /** Fills plane i of the arrays. `nearness` is only written for the molecular surface. */
    void paintPlane(const NodeGrid& grid, int i, float* cover, float* nearness) const;
    float findDepthAt(const Place& point) const;

private:
    void findCaps(const TaskRunner& runTasks);
    void addArcs(const Cap& cap, std::vector<Arc>& found) const;
    /** The nearness that a point has from the atom which gives it its cover. */
    float findContact(const Place& point, float cover, int atom) const;
    /** The same, raised by an arc if that is nearer. */
    float addArc(const Place& point, float cover, float nearness, const Arc& arc) const;

    const std::vector<SoluteAtom>& atoms;
    Medium medium;
    float step;
    std::vector<std::vector<Cap>> caps;
    std::vector<bool> isExposed;
    std::vector<Arc> arcs;
};

} // namespace DensityPlugin::Poisson
