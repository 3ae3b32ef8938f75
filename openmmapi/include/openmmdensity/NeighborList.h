#pragma once

#include "openmmdensity/Results.h"

namespace DensityPlugin {

/** Which optional arrays a neighbor list carries. */
struct NeighborFields {
    bool distances = false;
    bool vectors = false;
    bool shifts = false;

    bool any() const { return distances || vectors || shifts; }
};

/** Every (i, j, shift) closer than a cutoff, in CSR form. A row ascends by j, then by shift. */
struct NeighborList {
    /** Row k, that of the k-th particle, is entries offsets[k] to offsets[k + 1]. */
    std::vector<int64_t> offsets;
    /** The atom index j of each entry. */
    std::vector<int32_t> indices;
    /** In nm. Empty unless asked for, as are vectors and shifts. */
    std::vector<double> distances;
    /** x_j + shift * box - x_i in nm, one number for each dimension of each entry. */
    std::vector<double> vectors;
    /** Whole box vectors, relative to the coordinates as given. */
    std::vector<int32_t> shifts;

    /** Results that fill this list. */
    VectorResults asResults();
};

/**
 * Lists every unordered pair of entries within each row of a full list.
 *
 * @param particles  the atom index of each row
 * @param results    gets "atoms" (int32, triplets x 3: j, i, k) and, if vectors is not null, "angles" (radians)
 */
void findTriplets(int64_t numRows, const int32_t* particles, const int64_t* offsets, const int32_t* indices,
                  const double* vectors, int dimensions, Results& results);

} // namespace DensityPlugin
