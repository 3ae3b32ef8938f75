#pragma once

#include "host/HostEntries.h"
#include "pairs/Tiling.h"
#include <cstring>

namespace DensityPlugin {

/**
 * What the labels of a tile's rows stand for: images of atoms, with the atoms' positions as the caller gave them. A
 * row's own atom is in the table too, as the image that lies in the tile. Entries are made from the table alone.
 */
struct ImageTable {
    /** Fills in the positions of the first `count` images. */
    void gatherPositions(const std::vector<Vec3>& byAtom, int count) const;

    Vec3 getShift(int origin, int label) const {
        const std::array<int, 3>& from = images[origin].shift;
        const std::array<int, 3>& to = images[label].shift;
        return Vec3(to[0] - from[0], to[1] - from[1], to[2] - from[2]);
    }
    /** The vector of an entry, exactly as every platform gives it. */
    Vec3 getVector(const Lattice& lattice, int origin, int label) const {
        const Vec3 delta = positions[label] - positions[origin];
        const bool isUnshifted = std::memcmp(&images[label].shift, &images[origin].shift, sizeof(Image::shift)) == 0;
        return isUnshifted ? delta : lattice.applyShift(delta, getShift(origin, label));
    }
    /** Writes the squared distance of each entry of a row. */
    void findSquares(const Lattice& lattice, int origin, const int* labels, int length, double* squares) const;
    /** Leaves in a row, and in its squares, the entries within their cutoffs. Returns how many. */
    int applyCutoffs(const NeighborSettings& settings, int origin, int* labels, int length, double* squares) const;
    /** Starts to fetch what these entries need of a table of this size. Rows read it in no order. */
    void prefetch(int size, const HostEntries& entries) const;
    /** Writes a row, from `entry` on. */
    void writeRow(const Lattice& lattice, int origin, const int* labels, int length, const HostEntries& entries,
                  int64_t entry) const;

    Image* images = nullptr;
    Vec3* positions = nullptr;
};

} // namespace DensityPlugin
