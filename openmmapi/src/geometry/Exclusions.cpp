#include "Exclusions.h"
#include "support/Errors.h"
#include <algorithm>
#include <utility>

namespace DensityPlugin {

namespace {

thread_local bool pairsAreRequired = true;

/** What has been seen of one system's particles and sources. */
struct Members {
    int firstAtom = -1;
    std::array<bool, 2> hasSide = {false, false};
    bool hasTwoAtoms = false, hasTwoGroups = false;

    bool hasBothSides() const { return hasSide[0] && hasSide[1]; }
};

} // namespace

void requirePairs(const PointSet& points, const std::vector<int64_t>& systems) {
    if (points.groups.empty() || !pairsAreRequired)
        return;
    std::vector<Members> members(systems.size() + 1);
    const std::array sides = {&points.particles, &points.sources};
    // The two lists take turns, so that the usual selection shows a pair within its first atoms.
    for (size_t k = 0; k < std::max(sides[0]->size(), sides[1]->size()); k++)
        for (int side = 0; side < 2; side++) {
            if (k >= sides[side]->size())
                continue;
            const int atom = (*sides[side])[k];
            Members& own = members[std::upper_bound(systems.begin(), systems.end(), atom) - systems.begin()];
            own.firstAtom = own.firstAtom < 0 ? atom : own.firstAtom;
            own.hasSide[side] = true;
            own.hasTwoAtoms = own.hasTwoAtoms || atom != own.firstAtom;
            own.hasTwoGroups = own.hasTwoGroups || points.groups[atom] != points.groups[own.firstAtom];
            if (own.hasBothSides() && own.hasTwoGroups)
                return;
        }
    for (const Members& own : members)
        if (own.hasBothSides() && own.hasTwoAtoms)
            fail("the groups exclude every pair, because all the chosen atoms lie in one group, such as one residue",
                 systems.empty() ? "" : ", in each system", "; use finer groups or none, or choose more atoms");
}

void requirePairs(const PointSet& points, const Input& input) {
    if (input.isRagged())
        requirePairs(points, input.getFrames().systems);
    else
        requirePairs(points);
}

bool setPairsRequired(bool areRequired) {
    return std::exchange(pairsAreRequired, areRequired);
}

bool arePairsRequired() {
    return pairsAreRequired;
}

} // namespace DensityPlugin
