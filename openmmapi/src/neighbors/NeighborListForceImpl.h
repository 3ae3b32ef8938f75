#pragma once

#include "NeighborQueries.h"
#include "forces/SelectionForceImpl.h"

namespace DensityPlugin {

class NeighborListForceImpl : public SelectionForceImpl {
public:
    using SelectionForceImpl::SelectionForceImpl;
    NeighborQueries& getQueries() { return *queries; }

private:
    void configure(const SelectionForce& wanted, int numAtoms) override;

    std::optional<NeighborQueries> queries;
};

} // namespace DensityPlugin
