#include "openmmdensity/PackedIndex.h"
#include "support/Errors.h"
#include <cmath>

namespace DensityPlugin {

namespace {

using Count = uint64_t;
#define FORMULA inline
#include "packing.inc"
#undef FORMULA

/** The largest n whose pairs, and whose triplets, number less than 2^63. */
constexpr int64_t MOST_PAIR_POINTS = int64_t{1} << 32;
constexpr int64_t MOST_TRIPLET_POINTS = 3'810'777;

void requireCount(int64_t n, int64_t most) {
    if (n < 0 || n > most)
        fail("n must lie between 0 and ", most, " for packed indices to fit 64 bits, got ", n);
}

void requireIndex(int64_t index, int64_t total) {
    if (index < 0 || index >= total)
        fail("index ", index, " is out of range for ", total, " packed entries");
}

} // namespace

int64_t countPairs(int64_t n) {
    requireCount(n, MOST_PAIR_POINTS);
    return n == 0 ? 0 : static_cast<int64_t>(triangular(n - 1));
}

int64_t pairToIndex(int64_t i, int64_t j, int64_t n) {
    requireCount(n, MOST_PAIR_POINTS);
    if (i < 0 || j <= i || j >= n)
        fail("a pair must satisfy 0 <= i < j < n, got i = ", i, ", j = ", j, " and n = ", n);
    return static_cast<int64_t>(firstPairOfRow(i, n)) + (j - i - 1);
}

std::array<int64_t, 2> indexToPair(int64_t index, int64_t n) {
    requireIndex(index, countPairs(n));
    Count i = 0;
    Count j = 0;
    decodePair(index, n, &i, &j);
    return {static_cast<int64_t>(i), static_cast<int64_t>(j)};
}

int64_t countTriplets(int64_t n) {
    requireCount(n, MOST_TRIPLET_POINTS);
    return static_cast<int64_t>(tetrahedral(n));
}

int64_t tripletToIndex(int64_t z, int64_t y, int64_t x, int64_t n) {
    const int64_t total = countTriplets(n);
    if (z < 0 || y < z || x < y || x >= n)
        fail("a triplet must satisfy 0 <= z <= y <= x < n, got z = ", z, ", y = ", y, ", x = ", x, " and n = ", n);
    return total - 1 - static_cast<int64_t>(tetrahedral(n - 1 - z) + triangular(n - 1 - y)) - (n - 1 - x);
}

std::array<int64_t, 3> indexToTriplet(int64_t index, int64_t n) {
    requireIndex(index, countTriplets(n));
    Count z = 0;
    Count y = 0;
    Count x = 0;
    decodeTriplet(index, n, &z, &y, &x);
    return {static_cast<int64_t>(z), static_cast<int64_t>(y), static_cast<int64_t>(x)};
}

} // namespace DensityPlugin
