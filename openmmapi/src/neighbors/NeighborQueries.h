#pragma once

#include "NeighborsKernel.h"
#include "support/Queries.h"

namespace DensityPlugin {

template <class Kernel>
class ListQueries {
public:
    explicit ListQueries(OpenMM::ContextImpl& context) : kernel(context) {}

    /** `k` is given for a list of the nearest. The options' fields are not read. */
    void configure(const NeighborOptions& options, std::optional<int> k, int numAtoms);
    const NeighborOptions& getOptions() const { return options; }
    void compute(const Input& input, const NeighborFields& fields, Results& results);

private:
    LazyKernel<Kernel> kernel;
    NeighborOptions options;
    std::optional<int> k;
    std::shared_ptr<const NeighborSettings> settings;
};

using NeighborQueries = ListQueries<CalcNeighborsKernel>;
using NearestQueries = ListQueries<CalcNearestKernel>;

/** Runs a query whose results are one NeighborList. */
NeighborList collectList(const NeighborFields& fields, const std::function<void(Results&)>& query);

} // namespace DensityPlugin
