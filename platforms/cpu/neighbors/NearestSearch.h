#pragma once

#include "neighbors/NearestRow.h"
#include "pairs/Tiling.h"

namespace DensityPlugin {

/** For each cell of a Tiling's columns, the key that all of its points have, or NO_KEY. Empty without groups. */
std::vector<int> findSoleKeys(const Tiling& tiling);

/**
 * One thread's search for single rows of the k nearest, whatever the arrangement of the points.
 *
 * It walks the nested cells, the nearest first, from each image of the row's atom that could be the closest to some
 * source. A cell is passed over if it is farther than the k-th entry so far, or wholly of the row's own group.
 */
class NearestSearch {
public:
    /** The arguments must outlive it. */
    NearestSearch(const NeighborSettings& settings, const Tiling& tiling, const std::vector<int>& soleKeys);

    /** The row of a slot of the Tiling's rows. It is valid until the next call. */
    const std::vector<NearestRow::Entry>& findRow(int slot);

private:
    void visitImages(const Vec3& wrapped);
    void visitCell(int cell, const Vec3& origin);
    void offerLeaf(const CellList::Cell& leaf, const Vec3& origin);
    void offer(int slot);

    const Tiling& tiling;
    const Tiling::Side& columns;
    const std::vector<int>& soleKeys;
    NearestRow row;
    int key = 0;
    /** No column whose squared distance in the Tiling exceeds this can enter the row. */
    double limit = 0;
    /** The slots that were offered to the row, as a list and as flags. */
    std::vector<int> offered;
    std::vector<bool> isOffered;
    std::vector<int> straySlots;
};

} // namespace DensityPlugin
