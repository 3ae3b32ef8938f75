#include "HostEntries.h"
#include "HostResults.h"
#include <cmath>

namespace DensityPlugin {

HostEntries::HostEntries(Results& results, int64_t numEntries, const NeighborFields& fields, int dimensions)
    : dimensions(dimensions) {
    const auto count = static_cast<double>(numEntries);
    requireHostMemory(countEntryBytes(count, fields, dimensions), describeList(count, false), Remedy::neighbors);
    std::map<std::string, void*> arrays;
    for (const ArraySpec& spec : describeEntryArrays(numEntries, fields, dimensions))
        arrays[spec.name] = allocateOnHost(results, spec, Remedy::neighbors);
    indices = static_cast<int32_t*>(arrays["indices"]);
    distances = static_cast<double*>(arrays["distances"]);
    vectors = static_cast<double*>(arrays["vectors"]);
    shifts = static_cast<int32_t*>(arrays["shifts"]);
}

void HostEntries::write(int64_t entry, int j, const Vec3& shift, const Vec3& vector) const {
    indices[entry] = j;
    if (distances != nullptr)
        distances[entry] = std::sqrt(vector.dot(vector));
    for (int k = 0; k < dimensions; k++) {
        if (vectors != nullptr)
            vectors[entry * dimensions + k] = vector[k];
        if (shifts != nullptr) {
            if (std::abs(shift[k]) > std::numeric_limits<int32_t>::max())
                failShiftOverflow(j);
            shifts[entry * dimensions + k] = static_cast<int32_t>(shift[k]);
        }
    }
}

} // namespace DensityPlugin
