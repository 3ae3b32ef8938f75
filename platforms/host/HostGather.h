#pragma once

#include "geometry/Input.h"
#include "geometry/PointSet.h"
#include "openmm/reference/ReferencePlatform.h"
#include <cmath>

namespace DensityPlugin {

inline OpenMM::ReferencePlatform::PlatformData& getData(OpenMM::ContextImpl& context) {
    return *static_cast<OpenMM::ReferencePlatform::PlatformData*>(context.getPlatformData());
}

inline bool isWithin(const Vec3& v, double limit) {
    return std::abs(v[0]) <= limit && std::abs(v[1]) <= limit && std::abs(v[2]) <= limit;
}

/** Gather on the host: the positions of one frame by atom index, followed by the probes. */
class HostGather {
public:
    explicit HostGather(OpenMM::ContextImpl& context) : context(context) {}

    void setPoints(const PointSet& points) { usedAtoms = points.listUsedAtoms(); }
    /** Fills in the atoms in use, and fails if one of them is not finite. Safe across threads. */
    void gather(const Input& input, int64_t frame, std::vector<Vec3>& positions) const;
    int64_t countAtoms() const { return static_cast<int64_t>(usedAtoms.size()); }
    /** The same for a range of the atoms in use, with no probes. `positions` must have room for every atom. */
    void gatherRange(const Input& input, int64_t frame, int64_t begin, int64_t end, std::vector<Vec3>& positions) const;

private:
    OpenMM::ContextImpl& context;
    std::vector<int> usedAtoms;
};

} // namespace DensityPlugin
