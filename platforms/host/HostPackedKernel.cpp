#include "HostPackedKernel.h"
#include "HostResults.h"

namespace DensityPlugin {

void HostPackedKernel::setPoints(std::shared_ptr<const PointSet> newPoints) {
    points = std::move(newPoints);
    gatherer.setPoints(*points);
}

void HostPackedKernel::computeDistances(const Input& input, const PackedRange& range, Results& results) {
    void* distances = allocateOnHost(results, {"distances", range.type, {*range.count}}, Remedy::range);
    std::vector<Vec3> positions;
    gatherer.gather(input, 0, positions);
    if (*range.count > 0)
        fillDistances(positions, input.getLattice(0), range, distances);
}

void HostPackedKernel::computeTripletSums(const void* values, int numValues, const PackedRange& range,
                                          Results& results) {
    void* sums = allocateOnHost(results, {"sums", range.type, {*range.count}}, Remedy::range);
    if (*range.count > 0)
        fillTripletSums(values, numValues, range, sums);
}

} // namespace DensityPlugin
