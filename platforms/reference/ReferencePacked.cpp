#include "host/HostPackedKernel.h"
#include "openmmdensity/Interrupt.h"
#include "support/KernelRegistry.h"
#include <cmath>

namespace DensityPlugin {

namespace {

template <class Number>
void writeDistances(const std::vector<Vec3>& positions, const std::vector<int>& particles, const Lattice& lattice,
                    const PackedRange& range, Number* distances) {
    const auto n = static_cast<int64_t>(particles.size());
    auto [i, j] = indexToPair(range.start, n);
    for (int64_t k = 0; k < *range.count; k++) {
        const Vec3 vector = lattice.nearestImage(positions[particles[j]] - positions[particles[i]]);
        distances[k] = static_cast<Number>(std::sqrt(vector.dot(vector)));
        if (++j == n) {
            InterruptScope::check();
            j = ++i + 1;
        }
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
    void fillDistances(const std::vector<Vec3>& positions, const Lattice& lattice, const PackedRange& range,
                       void* distances) override;
    void fillTripletSums(const void* values, int numValues, const PackedRange& range, void* sums) override;
};

const KernelRegistration<ReferencePackedKernel> registration;

void ReferencePackedKernel::fillDistances(const std::vector<Vec3>& positions, const Lattice& lattice,
                                          const PackedRange& range, void* distances) {
    if (range.type == DataType::Float32)
        writeDistances(positions, points->particles, lattice, range, static_cast<float*>(distances));
    else
        writeDistances(positions, points->particles, lattice, range, static_cast<double*>(distances));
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
