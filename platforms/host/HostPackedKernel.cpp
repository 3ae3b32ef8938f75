#include "HostPackedKernel.h"
#include "HostResults.h"

namespace DensityPlugin {

DistanceCursor::DistanceCursor(const PointSet& points, bool isRectangle, int64_t index)
    : isRectangle(isRectangle), numColumns(static_cast<int64_t>(points.sources.size())) {
    const auto place =
        isRectangle ? std::array{index / numColumns, index % numColumns} : indexToPair(index, numColumns);
    i = place[0];
    j = place[1];
}

void HostPackedKernel::setPoints(std::shared_ptr<const PointSet> newPoints) {
    points = std::move(newPoints);
    gatherer.setPoints(*points);
}

void HostPackedKernel::giveDistances(const Input& input, bool isRectangle, const PackedRange& range,
                                     const std::vector<int64_t>& shape, Results& results) {
    void* distances = allocateOnHost(results, {"distances", range.type, shape}, Remedy::range);
    std::vector<Vec3> positions;
    gatherer.gather(input, 0, positions);
    if (*range.count > 0)
        fillDistances(positions, input.getLattice(0), isRectangle, range, distances);
}

void HostPackedKernel::computeDistances(const Input& input, const PackedRange& range, Results& results) {
    giveDistances(input, false, range, {*range.count}, results);
}

void HostPackedKernel::computeRectangle(const Input& input, const PackedRange& range, const std::vector<int64_t>& shape,
                                        Results& results) {
    giveDistances(input, true, range, shape, results);
}

void HostPackedKernel::computeTripletSums(const void* values, int numValues, const PackedRange& range,
                                          Results& results) {
    void* sums = allocateOnHost(results, {"sums", range.type, {*range.count}}, Remedy::range);
    if (*range.count > 0)
        fillTripletSums(values, numValues, range, sums);
}

} // namespace DensityPlugin
