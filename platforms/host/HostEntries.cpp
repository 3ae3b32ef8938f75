#include "HostEntries.h"
#include "HostResults.h"
#include <cmath>

namespace DensityPlugin {

HostEntries::HostEntries(Results& results, int64_t numEntries, const NeighborFields& fields, int dimensions)
    : dimensions(dimensions), type(fields.type) {
    const auto count = static_cast<double>(numEntries);
    requireHostMemory(countEntryBytes(count, fields, dimensions), describeList(count, false), Remedy::neighbors);
    std::map<std::string, void*> arrays;
    for (const ArraySpec& spec : describeEntryArrays(numEntries, fields, dimensions))
        arrays[spec.name] = allocateOnHost(results, spec, Remedy::neighbors);
    indices = static_cast<int32_t*>(arrays["indices"]);
    distances = arrays["distances"];
    vectors = arrays["vectors"];
    shifts = static_cast<int32_t*>(arrays["shifts"]);
}

template <class Real>
void HostEntries::writeReals(int64_t entry, const Vec3& vector) const {
    if (distances != nullptr)
        static_cast<Real*>(distances)[entry] = static_cast<Real>(std::sqrt(vector.dot(vector)));
    for (int k = 0; vectors != nullptr && k < dimensions; k++)
        static_cast<Real*>(vectors)[entry * dimensions + k] = static_cast<Real>(vector[k]);
}

void HostEntries::write(int64_t entry, int j, const Vec3& shift, const Vec3& vector) const {
    indices[entry] = j;
    if (type == DataType::Float32)
        writeReals<float>(entry, vector);
    else
        writeReals<double>(entry, vector);
    for (int k = 0; shifts != nullptr && k < dimensions; k++) {
        if (std::abs(shift[k]) > std::numeric_limits<int32_t>::max())
            failShiftOverflow(j);
        shifts[entry * dimensions + k] = static_cast<int32_t>(shift[k]);
    }
}

} // namespace DensityPlugin
