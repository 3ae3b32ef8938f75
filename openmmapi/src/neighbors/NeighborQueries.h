#pragma once

#include "NeighborsKernel.h"
#include "support/Queries.h"

namespace DensityPlugin {

class NeighborQueries {
public:
    explicit NeighborQueries(OpenMM::ContextImpl& context) : kernel(context) {}

    void configure(double cutoff, bool half, const Selection& selection, int numAtoms);
    const Selection& getSelection() const { return selection; }
    const NeighborSettings& getSettings() const { return *settings; }
    void compute(const Input& input, const NeighborFields& fields, Results& results);

private:
    LazyKernel<CalcNeighborsKernel> kernel;
    Selection selection;
    std::shared_ptr<const NeighborSettings> settings;
};

} // namespace DensityPlugin
