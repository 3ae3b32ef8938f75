#pragma once

#include "neighbors/NeighborPairs.h"

namespace DensityPlugin {

/** The entry arrays of a list in host memory. Those not asked for are null. */
struct HostEntries {
    /** Fails if they would not fit. */
    HostEntries(Results& results, int64_t numEntries, const NeighborFields& fields, int dimensions);

    /** Writes all the fields of one entry. Fails if a shift is asked for and does not fit 32 bits. */
    void write(int64_t entry, int j, const Vec3& shift, const Vec3& vector) const;

    int dimensions;
    int32_t* indices = nullptr;
    DataType type;
    /** Of that type. */
    void *distances = nullptr, *vectors = nullptr;
    int32_t* shifts = nullptr;

private:
    template <class Real>
    void writeReals(int64_t entry, const Vec3& vector) const;
};

} // namespace DensityPlugin
