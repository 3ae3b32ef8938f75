// The forms that models take, made from a list that is on a GPU.

#include "NeighborListForceImpl.h"
#include "analyzer/AnalyzerContext.h"
#include "openmmdensity/Analyzer.h"
#include "openmmdensity/NeighborListForce.h"
#include "support/Errors.h"

namespace DensityPlugin {

namespace {

bool isFlat(const std::shared_ptr<DeviceArray>& array, DataType type) {
    return array && array->getSpec().type == type && array->getSpec().shape.size() == 1;
}

void requireList(const DeviceList& list) {
    if (!isFlat(list.offsets, DataType::Int64) || !isFlat(list.indices, DataType::Int32))
        fail("a list needs int64 offsets and int32 indices, each of one dimension");
    const int64_t numRows = list.offsets->getSpec().shape[0] - 1;
    if (numRows < 0 || (list.particles && static_cast<int64_t>(list.particles->size()) != numRows))
        fail("a list needs one offset for each of its particles, and one more");
}

class FormQueries {
public:
    explicit FormQueries(OpenMM::ContextImpl& context) : kernel(context) {}

    void computeEdgeIndex(const DeviceList& list, Results& results) {
        requireList(list);
        kernel->computeEdgeIndex(list, results);
    }

    void computePadded(const DeviceList& list, std::optional<int64_t> width, Results& results) {
        requireList(list);
        const int64_t needed = kernel->findLongestRow(list);
        if (width && *width < needed)
            fail("width must be at least ", needed, ", the length of the longest row, got ", *width);
        kernel->computePadded(list, width.value_or(needed), results);
    }

private:
    LazyKernel<CalcListFormsKernel> kernel;
};

} // namespace

void Analyzer::edgeIndex(const DeviceList& list, Results& results) {
    const auto lock = context->lock();
    queries->get<FormQueries>().computeEdgeIndex(list, results);
}

void Analyzer::padded(const DeviceList& list, std::optional<int64_t> width, Results& results) {
    const auto lock = context->lock();
    queries->get<FormQueries>().computePadded(list, width, results);
}

void NeighborListForce::edgeIndex(OpenMM::Context& context, const DeviceList& list, Results& results) const {
    dynamic_cast<NeighborListForceImpl&>(getImplInContext(context)).get<FormQueries>().computeEdgeIndex(list, results);
}

void NeighborListForce::padded(OpenMM::Context& context, const DeviceList& list, std::optional<int64_t> width,
                               Results& results) const {
    auto& impl = dynamic_cast<NeighborListForceImpl&>(getImplInContext(context));
    impl.get<FormQueries>().computePadded(list, width, results);
}

} // namespace DensityPlugin
