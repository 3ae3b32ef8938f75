#pragma once

#include "openmmdensity/Results.h"
#include <array>
#include <optional>

namespace DensityPlugin {

/** A range of a packed array, and the type to give it. Without a count it runs to the end. */
struct PackedRange {
    int64_t start = 0;
    std::optional<int64_t> count;
    /** Float32 or Float64. */
    DataType type = DataType::Float64;
};

// All of these are exact for every index below 2^63, and throw OpenMMException for an argument out of range.

/** The number of pairs i < j < n. */
int64_t countPairs(int64_t n);
/** The place of i < j < n in the order of SciPy's pdist. */
int64_t pairToIndex(int64_t i, int64_t j, int64_t n);
std::array<int64_t, 2> indexToPair(int64_t index, int64_t n);

/** The number of triplets z <= y <= x < n. */
int64_t countTriplets(int64_t n);
/** The place of z <= y <= x < n in three nested loops with z outermost. */
int64_t tripletToIndex(int64_t z, int64_t y, int64_t x, int64_t n);
std::array<int64_t, 3> indexToTriplet(int64_t index, int64_t n);

} // namespace DensityPlugin
