#include "openmmdensity/NeighborListForce.h"
#include "NeighborListForceImpl.h"
#include "support/Require.h"

namespace DensityPlugin {

NeighborListForce::NeighborListForce(double cutoff, bool periodic) : SelectionForce(periodic) {
    setName("NeighborListForce");
    setCutoff(cutoff);
}

void NeighborListForce::setCutoff(double distance) {
    requirePositive("cutoff", distance);
    cutoff = distance;
}

NeighborList NeighborListForce::getNeighbors(OpenMM::Context& context, const NeighborFields& fields) const {
    NeighborList list;
    VectorResults results = list.asResults();
    getNeighbors(context, fields, results);
    return list;
}

void NeighborListForce::getNeighbors(OpenMM::Context& context, const NeighborFields& fields, Results& results) const {
    auto& impl = dynamic_cast<NeighborListForceImpl&>(getImplInContext(context));
    impl.getQueries().compute(impl.getInput(), fields, results);
}

const Selection& NeighborListForce::getSelectionInContext(OpenMM::Context& context) const {
    return dynamic_cast<NeighborListForceImpl&>(getImplInContext(context)).getQueries().getSelection();
}

bool NeighborListForce::getHalfInContext(OpenMM::Context& context) const {
    return dynamic_cast<NeighborListForceImpl&>(getImplInContext(context)).getQueries().getSettings().half;
}

OpenMM::ForceImpl* NeighborListForce::createImpl() const {
    return new NeighborListForceImpl(*this);
}

void NeighborListForceImpl::configure(int numAtoms) {
    const auto& force = dynamic_cast<const NeighborListForce&>(owner);
    if (!queries)
        queries.emplace(*context);
    queries->configure(force.getCutoff(), force.getHalf(), force.getSelection(), numAtoms);
}

} // namespace DensityPlugin
