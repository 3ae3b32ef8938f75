#include "openmmdensity/NeighborListForce.h"
#include "NeighborListForceImpl.h"
#include "support/Require.h"

namespace DensityPlugin {

NeighborListForce::NeighborListForce(double cutoff, std::optional<bool> periodic) : SelectionForce(periodic) {
    setName("NeighborListForce");
    setCutoff(cutoff);
}

void NeighborListForce::setCutoff(double distance) {
    requirePositive("cutoff", distance);
    cutoff = distance;
    cutoffs.clear();
    types.clear();
}

void NeighborListForce::setCutoffs(const std::vector<std::vector<double>>& table, const std::vector<int>& atomTypes) {
    const NeighborOptions options = {{}, table, atomTypes, false, {}, {}};
    cutoff = NeighborSettings(options, std::nullopt, static_cast<int>(atomTypes.size())).cutoff;
    cutoffs = table;
    types = atomTypes;
}

NeighborList NeighborListForce::getNeighbors(OpenMM::Context& context, const NeighborFields& fields) const {
    return collectList(fields, [&](Results& results) { getNeighbors(context, fields, results); });
}

void NeighborListForce::getNeighbors(OpenMM::Context& context, const NeighborFields& fields, Results& results) const {
    auto& impl = dynamic_cast<NeighborListForceImpl&>(getImplInContext(context));
    impl.getQueries().compute(impl.getInput(), fields, results);
}

NeighborList NeighborListForce::getNearest(OpenMM::Context& context, int k, const NeighborFields& fields,
                                           std::optional<double> within) const {
    return collectList(fields, [&](Results& results) { getNearest(context, k, fields, within, results); });
}

void NeighborListForce::getNearest(OpenMM::Context& context, int k, const NeighborFields& fields,
                                   std::optional<double> within, Results& results) const {
    auto& impl = dynamic_cast<NeighborListForceImpl&>(getImplInContext(context));
    NeighborOptions options;
    options.cutoff = within;
    options.selection = getSelectionInContext(context);
    const Input input = impl.getInput();
    auto& queries = impl.get<NearestQueries>();
    queries.configure(options, k, input.getNumAtoms());
    queries.compute(input, fields, results);
}

const Selection& NeighborListForce::getSelectionInContext(OpenMM::Context& context) const {
    return dynamic_cast<NeighborListForceImpl&>(getImplInContext(context)).getQueries().getOptions().selection;
}

bool NeighborListForce::getHalfInContext(OpenMM::Context& context) const {
    return dynamic_cast<NeighborListForceImpl&>(getImplInContext(context)).getQueries().getOptions().half;
}

OpenMM::ForceImpl* NeighborListForce::createImpl() const {
    return new NeighborListForceImpl(*this);
}

void NeighborListForceImpl::configure(const SelectionForce& wanted, int numAtoms) {
    const auto& force = dynamic_cast<const NeighborListForce&>(wanted);
    if (!queries)
        queries.emplace(*context);
    const auto cutoff = force.getCutoffs().empty() ? std::optional(force.getCutoff()) : std::nullopt;
    queries->configure({cutoff, force.getCutoffs(), force.getTypes(), force.getHalf(), force.getSelection(), {}},
                       std::nullopt, numAtoms);
}

} // namespace DensityPlugin
