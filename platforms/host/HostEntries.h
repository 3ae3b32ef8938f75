#pragma once

#include "neighbors/NeighborPairs.h"
#include <cmath>

namespace DensityPlugin {

/** Starts to fetch memory into the cache. */
void prefetchBytes(const void* start, int64_t count);

/** The entry arrays of a list, or of a part of one, in host memory. Those not asked for are null. */
struct HostEntries {
    /** The arrays of a result. Fails if they would not fit. */
    HostEntries(Results& results, int64_t numEntries, const NeighborFields& fields, int dimensions);
    /** Arrays that lie end to end in countEntryBytes() of memory, which must be aligned for doubles. */
    HostEntries(std::byte* memory, int64_t numEntries, const NeighborFields& fields, int dimensions);

    /** Writes all the fields of one entry. Fails if a shift is asked for and does not fit 32 bits. */
    void write(int64_t entry, int j, const Vec3& shift, const Vec3& vector) const;
    /** Writes its distance and its vector. Real must be the type. */
    template <class Real>
    void writeReals(int64_t entry, const Vec3& vector) const {
        if (distances != nullptr)
            static_cast<Real*>(distances)[entry] = static_cast<Real>(std::sqrt(vector.dot(vector)));
        if (vectors != nullptr) {
            Real* own = static_cast<Real*>(vectors) + entry * dimensions;
            own[0] = static_cast<Real>(vector[0]);
            own[1] = static_cast<Real>(vector[1]);
            if (dimensions == 3)
                own[2] = static_cast<Real>(vector[2]);
        }
    }
    /** Starts to fetch the first cache lines of these entries, which will be written soon. */
    void prefetch(int64_t entry, int64_t count) const;
    /** Has the system provide the pages of entries that are not written yet. */
    void touch(int64_t entry, int64_t count) const;
    /** Copies the first `count` entries of arrays with the same fields here, from `entry` on. */
    void copy(int64_t entry, const HostEntries& from, int64_t count) const;

    int dimensions;
    int32_t* indices = nullptr;
    DataType type;
    /** Of that type. */
    void *distances = nullptr, *vectors = nullptr;
    int32_t* shifts = nullptr;

private:
    /** Calls visit(array, the same array of `other`, bytes in an entry) for each array that there is. */
    template <class Visit>
    void forEachArray(const HostEntries& other, Visit&& visit) const;
};

} // namespace DensityPlugin
