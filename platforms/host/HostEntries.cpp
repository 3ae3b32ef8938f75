#include "HostEntries.h"
#include "HostResults.h"
#include <cstring>
#include <utility>

namespace DensityPlugin {

void prefetchBytes(const void* start, int64_t count) {
    constexpr int64_t LINE = 64;
    for (int64_t byte = 0; byte < count + LINE - 1; byte += LINE) {
        __builtin_prefetch(static_cast<const std::byte*>(start) + byte, 1);
        asm volatile(""); // GCC drops a function that only prefetches
    }
}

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
    const int realBytes = type == DataType::Float32 ? sizeof(float) : sizeof(double);
    distances = take(fields.distances, realBytes);
    vectors = take(fields.vectors, dimensions * realBytes);
    shifts = static_cast<int32_t*>(take(fields.shifts, dimensions * int{sizeof(int32_t)}));
    indices = static_cast<int32_t*>(take(true, sizeof(int32_t)));
}

template <class Visit>
void HostEntries::forEachArray(const HostEntries& other, Visit&& visit) const {
    const auto visitIfWanted = [&](void* array, const void* otherArray, int64_t entryBytes) {
        if (array != nullptr)
            visit(static_cast<std::byte*>(array), otherArray, entryBytes);
    };
    const int64_t realBytes = type == DataType::Float32 ? sizeof(float) : sizeof(double);
    visitIfWanted(indices, other.indices, sizeof(int32_t));
    visitIfWanted(distances, other.distances, realBytes);
    visitIfWanted(vectors, other.vectors, dimensions * realBytes);
    visitIfWanted(shifts, other.shifts, dimensions * int64_t{sizeof(int32_t)});
}

void HostEntries::prefetch(int64_t entry, int64_t count) const {
    constexpr int64_t MOST_BYTES = 2048;
    forEachArray(*this, [&](const std::byte* array, const void* /*same*/, int64_t entryBytes) {
        prefetchBytes(array + entry * entryBytes, std::min(count * entryBytes, MOST_BYTES));
    });
}

void HostEntries::touch(int64_t entry, int64_t count) const {
    constexpr int64_t PAGE = 4096;
    forEachArray(*this, [&](std::byte* array, const void* /*same*/, int64_t entryBytes) {
        for (int64_t byte = entry * entryBytes; byte < (entry + count) * entryBytes; byte += PAGE)
            array[byte] = {};
    });
}

void HostEntries::copy(int64_t entry, const HostEntries& from, int64_t count) const {
    forEachArray(from, [&](std::byte* array, const void* source, int64_t entryBytes) {
        std::memcpy(array + entry * entryBytes, source, count * entryBytes);
    });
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
