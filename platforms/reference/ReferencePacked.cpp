#include "host/HostPackedKernel.h"
#include "openmmdensity/Interrupt.h"
#include "support/KernelRegistry.h"
#include <cmath>

namespace DensityPlugin {

namespace {

template <class Number>
void writeDistances(const std::vector<Vec3>& positions, const PointSet& points, const Lattice& lattice,
                    DistanceCursor at, int64_t count, Number* distances) {
    for (int64_t k = 0; k < count; k++) {
        const Vec3 vector = lattice.nearestImage(positions[points.sources[at.j]] - positions[points.particles[at.i]]);
        distances[k] = static_cast<Number>(std::sqrt(vector.dot(vector)));
        if (at.advance(1))
            InterruptScope::check();
    }
}

template <class Number>
void writeTripletSums(const Number* values, int n, const PackedRange& range, Number* sums) {
    auto [z, y, x] = indexToTriplet(range.start, n);
    for (int64_t k = 0; k < *range.count; k++) {
        sums[k] = values[z] + values[y] + values[x];
        if (++x == n) {
            InterruptScope::check();
            if (++y == n)
                y = ++z;
            x = y;
        }
    }
}

} // namespace

class ReferencePackedKernel : public HostPackedKernel {
public:
    using HostPackedKernel::HostPackedKernel;

    void quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs, double resolution,
                           uint16_t* steps) override;

private:
    void fillDistances(const std::vector<Vec3>& positions, const Lattice& lattice, bool isRectangle,
                       const PackedRange& range, void* distances) override;
    void fillTripletSums(const void* values, int numValues, const PackedRange& range, void* sums) override;
};

const KernelRegistration<ReferencePackedKernel> registration;

void ReferencePackedKernel::fillDistances(const std::vector<Vec3>& positions, const Lattice& lattice, bool isRectangle,
                                          const PackedRange& range, void* distances) {
    const DistanceCursor first(*points, isRectangle, range.start);
    if (range.type == DataType::Float32)
        writeDistances(positions, *points, lattice, first, *range.count, static_cast<float*>(distances));
    else
        writeDistances(positions, *points, lattice, first, *range.count, static_cast<double*>(distances));
}

void ReferencePackedKernel::quantizeDistances(const Input& input, const std::vector<std::array<int, 2>>& pairs,
                                              double resolution, uint16_t* steps) {
    std::vector<Vec3> positions;
    for (int64_t frame = 0; frame < input.getNumFrames(); frame++) {
        InterruptScope::check();
        gatherer.gather(input, frame, positions);
        for (const auto& [i, j] : pairs)
            *steps++ = quantizeDistance(positions[j] - positions[i], resolution);
    }
}

void ReferencePackedKernel::fillTripletSums(const void* values, int numValues, const PackedRange& range, void* sums) {
    if (range.type == DataType::Float32)
        writeTripletSums(static_cast<const float*>(values), numValues, range, static_cast<float*>(sums));
    else
        writeTripletSums(static_cast<const double*>(values), numValues, range, static_cast<double*>(sums));
}

} // namespace DensityPlugin
