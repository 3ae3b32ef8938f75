#include "HostEntries.h"
#include "HostResults.h"
#include <cstring>
#include <utility>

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

HostEntries::HostEntries(std::byte* memory, int64_t numEntries, const NeighborFields& fields, int dimensions)
    : dimensions(dimensions), type(fields.type) {
    const auto take = [&](bool isWanted, int entryBytes) -> void* {
        return isWanted ? std::exchange(memory, memory + numEntries * entryBytes) : nullptr;
    };
    distances = take(fields.distances, sizeOf(type));
    vectors = take(fields.vectors, dimensions * sizeOf(type));
    shifts = static_cast<int32_t*>(take(fields.shifts, dimensions * sizeOf(DataType::Int32)));
    indices = static_cast<int32_t*>(take(true, sizeof(int32_t)));
}

void HostEntries::copy(int64_t entry, const HostEntries& from, int64_t count) const {
    const auto copyArray = [&](void* destination, const void* source, int64_t entryBytes) {
        if (destination != nullptr)
            std::memcpy(static_cast<std::byte*>(destination) + entry * entryBytes, source, count * entryBytes);
    };
    copyArray(indices, from.indices, sizeof(int32_t));
    copyArray(distances, from.distances, sizeOf(type));
    copyArray(vectors, from.vectors, int64_t{dimensions} * sizeOf(type));
    copyArray(shifts, from.shifts, int64_t{dimensions} * sizeOf(DataType::Int32));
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
