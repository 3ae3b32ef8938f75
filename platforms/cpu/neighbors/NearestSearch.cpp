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

/** Twice the radius that holds k sources on average, if the box is full and that is less than the cutoff. */
double findLikelyBound(const NeighborSettings& settings, const Tiling& tiling) {
    const Box& basis = tiling.getLattice().getBasis();
    const double volume = std::abs(basis[0].dot(basis[1].cross(basis[2])));
    const double bound = 2 * std::cbrt(volume * settings.k / (4 * M_PI / 3 * tiling.getColumns().cells.size()));
    return tiling.getLattice().getNumPeriodic() == 3 && bound < settings.cutoff
               ? bound
               : std::numeric_limits<double>::infinity();
}

} // namespace

std::vector<CellTraits> findCellTraits(const Tiling& tiling) {
    const Tiling::Side& columns = tiling.getColumns();
    const std::vector<CellList::Cell>& cells = columns.cells.getCells();
    const auto getPosition = [&](int slot) { return tiling.getPositions()[columns.atoms[slot]]; };
    std::vector<CellTraits> traits(columns.cells.size() > 0 ? cells.size() : 0);
    for (size_t index = traits.size(); index-- > 0;) {
        const CellList::Cell& cell = cells[index];
        CellTraits& own = traits[index] = {columns.keys[cell.begin], cell.bounds.low == cell.bounds.high};
        const auto join = [&](int slot, CellTraits part) {
            own.soleKey = part.soleKey == own.soleKey ? own.soleKey : NO_KEY;
            own.isPile = own.isPile && part.isPile &&
                         (slot == cell.begin || (columns.atoms[slot - 1] < columns.atoms[slot] &&
                                                 getPosition(slot - 1) == getPosition(slot)));
        };
        for (int child = cell.firstChild; child < cell.endChild; child++)
            join(cells[child].begin, traits[child]);
        if (cell.firstChild == cell.endChild)
            for (int slot = cell.begin; slot < cell.end && (own.isPile || own.soleKey != NO_KEY); slot++)
                join(slot, {columns.keys[slot], true});
    }
    return traits;
}

NearestSearch::NearestSearch(const NeighborSettings& settings, const Tiling& tiling,
                             const std::vector<CellTraits>& traits)
    : tiling(tiling), columns(tiling.getColumns()), traits(traits), row(settings, tiling.getLattice()),
      likelyBound(findLikelyBound(settings, tiling)), isOffered(columns.cells.size()) {
    for (int slot = 0; tiling.hasStrays() && slot < columns.cells.size(); slot++)
        if (tiling.isStray(tiling.getPositions()[columns.atoms[slot]]))
            straySlots.push_back(slot);
}

const std::vector<NearestRow::Entry>& NearestSearch::findRow(int slot) {
    if (std::isfinite(likelyBound))
        fillRow(slot, likelyBound);
    if (!std::isfinite(likelyBound) || !row.isFull())
        fillRow(slot, std::numeric_limits<double>::infinity());
    return row.finish();
}

void NearestSearch::fillRow(int slot, double bound) {
    const Tiling::Side& rows = tiling.getRows();
    const Vec3& x = tiling.getPositions()[rows.atoms[slot]];
    for (const int earlier : offered)
        isOffered[earlier] = false;
    offered.clear();
    row.start(rows.atoms[slot], x, bound);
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
    if (findSquaredGap(own.bounds, origin) > limit || isOwnGroup(cell))
        return;
    if (traits[cell].isPile) {
        offerPile(cell);
        return;
    }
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

bool NearestSearch::offerPile(int cell) {
    const CellList::Cell& own = columns.cells.getCells()[cell];
    for (int child = own.firstChild; child < own.endChild; child++)
        if (!isOwnGroup(child) && !offerPile(child))
            return false;
    for (int slot = own.begin; own.firstChild == own.endChild && slot < own.end; slot++) {
        if (!row.mayAdmit(columns.atoms[slot], tiling.getPositions()[columns.atoms[slot]]))
            return false;
        offer(slot);
    }
    return true;
}

// A small pile shares its leaf with other atoms. It shows itself by a tie with the last entry.
void NearestSearch::offerLeaf(const CellList::Cell& leaf, const Vec3& origin) {
    const std::vector<Vec3>& positions = tiling.getPositions();
    int refused = -1;
    for (int slot = leaf.begin; slot < leaf.end; slot++) {
        if (const Vec3 delta = columns.cells.getPosition(slot) - origin; delta.dot(delta) > limit)
            continue;
        const int atom = columns.atoms[slot];
        if (refused >= 0 && atom > refused && positions[atom] == positions[refused])
            continue;
        if (row.isFull() && positions[atom] == positions[row.getLastAtom()] && !row.mayAdmit(atom, positions[atom]))
            refused = atom;
        else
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
