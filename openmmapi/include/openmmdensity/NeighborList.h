#pragma once

#include "openmmdensity/Results.h"
#include "openmmdensity/Selection.h"

namespace DensityPlugin {

/** Which optional arrays a neighbor list carries. */
struct NeighborFields {
    bool distances = false;
    bool vectors = false;
    bool shifts = false;
    /** Of distances and vectors. Float32 ones are the Float64 ones rounded, and can only go to Results. */
    DataType type = DataType::Float64;

    bool any() const { return distances || vectors || shifts; }
};

/** Everything about a neighbor list but the positions. */
struct NeighborOptions {
    /** In nm. It may exceed the box. Only a list of the nearest can do without it and without `cutoffs`. */
    std::optional<double> cutoff;
    /**
     * In place of `cutoff`, a square table in nm: cutoffs[a][b] holds for a particle of type a and a source of type b.
     * Zero lists no such pair. A half list needs a symmetric table.
     */
    std::vector<std::vector<double>> cutoffs;
    /** With `cutoffs`, the type of every atom, counted from 0. */
    std::vector<int> types;
    /** Whether to list each pair once. A pair that both of its atoms would list goes to the lower index. */
    bool half = false;
    Selection selection;
    NeighborFields fields;
};

/**
 * Entries (i, j, shift) in CSR form. Within a cutoff, a row ascends by j, then by shift. A row of the nearest ascends
 * by distance, then by j, then by shift.
 */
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

/** The rows of a list that was left on a GPU. */
struct DeviceList {
    std::shared_ptr<DeviceArray> offsets, indices;
    /** The atom index of each row. By default that is the row's own number. */
    std::optional<std::vector<int>> particles;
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
