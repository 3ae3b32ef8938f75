#include "NearestSearch.h"
#include "openmmdensity/Interrupt.h"

namespace DensityPlugin {

namespace {

/** The sources that are offered between two looks for an interrupt. */
constexpr size_t OFFERS_PER_CHECK = 1 << 16;

double findSquaredGap(const Bounds& bounds, const Vec3& x) {
    double square = 0;
    for (int k = 0; k < 3; k++) {
        const double gap = std::max({bounds.low[k] - x[k], x[k] - bounds.high[k], 0.0});
        square += gap * gap;
    }
    return square;
}

} // namespace

std::vector<int> findSoleKeys(const Tiling& tiling) {
    const Tiling::Side& columns = tiling.getColumns();
    const std::vector<CellList::Cell>& cells = columns.cells.getCells();
    std::vector<int> soleKeys(tiling.hasGroups() && columns.cells.size() > 0 ? cells.size() : 0);
    for (size_t index = soleKeys.size(); index-- > 0;) {
        const CellList::Cell& cell = cells[index];
        const bool isLeaf = cell.firstChild == cell.endChild;
        const int* first = isLeaf ? columns.keys.data() + cell.begin : soleKeys.data() + cell.firstChild;
        const int* end = isLeaf ? columns.keys.data() + cell.end : soleKeys.data() + cell.endChild;
        soleKeys[index] = std::equal(first + 1, end, first) ? *first : NO_KEY;
    }
    return soleKeys;
}

NearestSearch::NearestSearch(const NeighborSettings& settings, const Tiling& tiling, const std::vector<int>& soleKeys)
    : tiling(tiling), columns(tiling.getColumns()), soleKeys(soleKeys), row(settings, tiling.getLattice()),
      isOffered(columns.cells.size()) {
    for (int slot = 0; tiling.hasStrays() && slot < columns.cells.size(); slot++)
        if (tiling.isStray(tiling.getPositions()[columns.atoms[slot]]))
            straySlots.push_back(slot);
}

const std::vector<NearestRow::Entry>& NearestSearch::findRow(int slot) {
    const Tiling::Side& rows = tiling.getRows();
    const Vec3& x = tiling.getPositions()[rows.atoms[slot]];
    for (const int earlier : offered)
        isOffered[earlier] = false;
    offered.clear();
    row.start(rows.atoms[slot], x);
    key = rows.keys[slot];
    limit = std::pow(tiling.widen(row.getReach()), 2);
    if (tiling.hasStrays() && tiling.isStray(x)) {
        for (int column = 0; column < columns.cells.size(); column++)
            offer(column);
    } else if (columns.cells.size() > 0) {
        visitImages(rows.cells.getPosition(slot));
        for (const int column : straySlots)
            offer(column);
    }
    return row.finish();
}

void NearestSearch::visitImages(const Vec3& wrapped) {
    const Lattice& lattice = tiling.getLattice();
    const Box& basis = lattice.getBasis();
    visitCell(0, wrapped);
    // A column's image that is n cells away along a basis vector is at least n - 1 widths away.
    std::array<int, 3> most = {0, 0, 0};
    for (int k = 0; k < lattice.getNumPeriodic(); k++)
        most[k] = std::sqrt(limit) + 2 * tiling.getNoise() < 0.99 * lattice.getWidth(k) ? 1 : Tiling::MOST_BOXES;
    for (int a = -most[0]; a <= most[0]; a++)
        for (int b = -most[1]; b <= most[1]; b++)
            for (int c = -most[2]; c <= most[2]; c++)
                if (a != 0 || b != 0 || c != 0)
                    visitCell(0, wrapped + (basis[0] * a + basis[1] * b + basis[2] * c));
}

void NearestSearch::visitCell(int cell, const Vec3& origin) {
    const std::vector<CellList::Cell>& cells = columns.cells.getCells();
    const CellList::Cell& own = cells[cell];
    if (findSquaredGap(own.bounds, origin) > limit || (!soleKeys.empty() && soleKeys[cell] == key))
        return;
    if (own.firstChild == own.endChild)
        return offerLeaf(own, origin);
    int above = own.firstChild;
    while (above + 1 < own.endChild && cells[above].bounds.high[own.axis] < origin[own.axis])
        above++;
    // The slices take turns outward on both sides, until both are out of reach along their axis.
    for (int below = above - 1; below >= own.firstChild || above < own.endChild;) {
        const double infinite = std::numeric_limits<double>::infinity();
        const double up = above < own.endChild ? cells[above].bounds.low[own.axis] - origin[own.axis] : infinite;
        const double down = below >= own.firstChild ? origin[own.axis] - cells[below].bounds.high[own.axis] : infinite;
        if (const double gap = std::min(up, down); gap > 0 && gap * gap > limit)
            break;
        visitCell(up <= down ? above++ : below--, origin);
    }
}

void NearestSearch::offerLeaf(const CellList::Cell& leaf, const Vec3& origin) {
    for (int slot = leaf.begin; slot < leaf.end; slot++) {
        const Vec3 delta = columns.cells.getPosition(slot) - origin;
        if (delta.dot(delta) <= limit)
            offer(slot);
    }
}

void NearestSearch::offer(int slot) {
    if (isOffered[slot])
        return;
    isOffered[slot] = true;
    offered.push_back(slot);
    if (offered.size() % OFFERS_PER_CHECK == 0)
        InterruptScope::check();
    row.offer(columns.atoms[slot], tiling.getPositions()[columns.atoms[slot]]);
    const double reach = tiling.widen(row.getReach());
    limit = reach * reach;
}

} // namespace DensityPlugin
