#include "Traps.h"
#include "support/Warnings.h"
#include <algorithm>
#include <cmath>

namespace DensityPlugin {

namespace {

/** The shortest sum of periodic vectors, each taken -1, 0 or 1 times. For a reduced box no lattice vector is shorter.
 */
double findShortestPeriod(const Box& box, const std::array<bool, 3>& isPeriodic) {
    constexpr int NUM_SUMS = 27;
    double shortest = std::numeric_limits<double>::infinity();
    // The lower half of the sums are the negatives of the upper, and the one in the middle is empty.
    for (int code = NUM_SUMS / 2 + 1; code < NUM_SUMS; code++) {
        const std::array<int, 3> counts = {code % 3 - 1, code / 3 % 3 - 1, code / 9 - 1};
        Vec3 sum;
        for (int k = 0; k < 3; k++)
            if (isPeriodic[k])
                sum += box[k] * counts[k];
        if (sum.dot(sum) > 0)
            shortest = std::min(shortest, sum.dot(sum));
    }
    return std::sqrt(shortest);
}

double findShortestPeriod(const Input& input, int64_t system) {
    if (input.hasManyLattices()) {
        const std::vector<Box>& boxes = input.getFrames().boxes;
        return findShortestPeriod(boxes[boxes.size() > 1 ? system : 0], input.getPeriodicAxes(system));
    }
    const Lattice& lattice = input.getLattice(system);
    const int count = lattice.getNumPeriodic();
    return findShortestPeriod(lattice.getBasis(), {count > 0, count > 1, count > 2});
}

} // namespace

void warnIfAllExcluded(const Selection& selection) {
    if (!selection.groups)
        return;
    const std::vector<int>& groups = *selection.groups;
    std::optional<int> firstAtom;
    bool hasTwoAtoms = false;
    const auto liesInTheOneGroup = [&](int atom) {
        if (atom >= static_cast<int>(groups.size()))
            return false;
        firstAtom = firstAtom.value_or(atom);
        hasTwoAtoms = hasTwoAtoms || atom != *firstAtom;
        return groups[atom] == groups[*firstAtom];
    };
    for (const auto* atoms : {&selection.particles, &selection.sources})
        if (*atoms && ((*atoms)->empty() || !std::all_of((*atoms)->begin(), (*atoms)->end(), liesInTheOneGroup)))
            return;
    for (int atom = 0; !selection.particles && atom < static_cast<int>(groups.size()); atom++)
        if (!liesInTheOneGroup(atom))
            return;
    if (hasTwoAtoms)
        warn("the groups exclude every pair, because all particles and sources lie in group ", groups[*firstAtom],
             ", so the result is that of lone atoms; use finer groups, or none");
}

bool warnIfBeyondHalfBox(const Input& input, double range) {
    if (!std::isfinite(range) || (input.hasManyLattices() && input.getFrames().boxes.empty()))
        return false;
    const int64_t numBoxes =
        input.hasManyLattices() ? input.getNumSystems() : std::min<int64_t>(input.getNumSystems(), 1);
    for (int64_t system = 0; system < numBoxes; system++) {
        // The text leaves out the box's size and frame, so that the blocks of a trajectory repeat one warning.
        if (2 * range > findShortestPeriod(input, system)) {
            warn("the density's cutoff of ", range, " nm exceeds half the box, and only the nearest image of each ",
                 "source counts; use a shorter cutoff or a larger box, or a neighbor list, which has every image");
            return true;
        }
    }
    return false;
}

} // namespace DensityPlugin
