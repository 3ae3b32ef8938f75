#include "openmmdensity/NeighborList.h"
#include "openmm/Vec3.h"
#include "openmmdensity/Interrupt.h"
#include "openmmdensity/PackedIndex.h"
#include "support/Memory.h"
#include <cmath>

namespace DensityPlugin {

VectorResults NeighborList::asResults() {
    VectorResults results;
    results.bind("offsets", offsets).bind("indices", indices).bind("distances", distances);
    results.bind("vectors", vectors).bind("shifts", shifts);
    return results;
}

void findTriplets(int64_t numRows, const int32_t* particles, const int64_t* offsets, const int32_t* indices,
                  const double* vectors, int dimensions, Results& results) {
    double total = 0;
    for (int64_t row = 0; row < numRows; row++)
        total += static_cast<double>(countPairs(offsets[row + 1] - offsets[row]));
    const char* remedy = Remedy::neighbors;
    requireHostMemory(total * (3 * sizeof(int32_t) + sizeof(double)), "the list of triplets", remedy);
    const auto count = static_cast<int64_t>(total);
    auto* atoms = static_cast<int32_t*>(allocateArray(results, {"atoms", DataType::Int32, {count, 3}}, remedy));
    auto* angles = vectors == nullptr
                       ? nullptr
                       : static_cast<double*>(allocateArray(results, {"angles", DataType::Float64, {count}}, remedy));
    const auto getVector = [&](int64_t entry) {
        const double* v = vectors + entry * dimensions;
        return OpenMM::Vec3(v[0], v[1], dimensions == 3 ? v[2] : 0);
    };

    int64_t firstOfRow = 0;
    for (int64_t row = 0; row < numRows; row++) {
        InterruptScope::check();
        const int64_t start = offsets[row];
        const int64_t length = offsets[row + 1] - start;
        for (int64_t a = 0; a + 1 < length; a++) {
            int64_t triplet = firstOfRow + pairToIndex(a, a + 1, length);
            for (int64_t b = a + 1; b < length; b++, triplet++) {
                atoms[3 * triplet] = indices[start + a];
                atoms[3 * triplet + 1] = particles[row];
                atoms[3 * triplet + 2] = indices[start + b];
                if (angles != nullptr) {
                    // Unlike acos, this stays accurate near 0 and pi.
                    const OpenMM::Vec3 u = getVector(start + a);
                    const OpenMM::Vec3 v = getVector(start + b);
                    const OpenMM::Vec3 normal = u.cross(v);
                    angles[triplet] = std::atan2(std::sqrt(normal.dot(normal)), u.dot(v) + 0.0);
                }
            }
        }
        firstOfRow += countPairs(length);
    }
}

} // namespace DensityPlugin
