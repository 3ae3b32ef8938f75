#pragma once

#include "neighbors/NearestRow.h"
#include "pairs/Tiling.h"

namespace DensityPlugin {

/** What the points of one cell have in common. */
struct CellTraits {
    /** The key of all of them, or NO_KEY. */
    int soleKey;
    /** Whether they were given at one place, and their atoms ascend. */
    bool isPile;
};

/** For each cell of a Tiling's columns. */
std::vector<CellTraits> findCellTraits(const Tiling& tiling);

/**
 * One thread's search for single rows of the k nearest, whatever the arrangement of the points.
 *
 * It walks the nested cells, the nearest first, from each image of the row's atom that could be the closest to some
 * source. A cell is passed over if it is farther than the k-th entry so far, or wholly of the row's own group.
 * Ties go to the lower atom, so a pile of coincident atoms is left at the first that cannot enter the row.
 */
class NearestSearch {
public:
    /** The arguments must outlive it. */
    NearestSearch(const NeighborSettings& settings, const Tiling& tiling, const std::vector<CellTraits>& traits);

    /** The row of a slot of the Tiling's rows. It is valid until the next call. */
    const std::vector<NearestRow::Entry>& findRow(int slot);

private:
    bool isOwnGroup(int cell) const { return tiling.hasGroups() && traits[cell].soleKey == key; }
    void fillRow(int slot, double bound);
    void visitImages(const Vec3& wrapped);
    void visitCell(int cell, const Vec3& origin);
    /** Returns false if it stopped before the end. */
    bool offerPile(int cell);
    void offerLeaf(const CellList::Cell& leaf, const Vec3& origin);
    void offer(int slot);

    const Tiling& tiling;
    const Tiling::Side& columns;
    const std::vector<CellTraits>& traits;
    NearestRow row;
    /** A row is first sought within this distance, if that is finite. */
    double likelyBound;
    int key = 0;
    /** No column whose squared distance in the Tiling exceeds this can enter the row. */
    double limit = 0;
    /** The slots that were offered to the row, as a list and as flags. */
    std::vector<int> offered;
    std::vector<bool> isOffered;
    std::vector<int> straySlots;
};

} // namespace DensityPlugin
