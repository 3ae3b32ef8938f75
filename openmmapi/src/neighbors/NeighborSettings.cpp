#include "NeighborSettings.h"
#include "geometry/Lattice.h"
#include "support/Require.h"
#include <algorithm>

namespace DensityPlugin {

NeighborSettings::NeighborSettings(const NeighborOptions& options, std::optional<int> k, int numAtoms)
    : cutoff(options.cutoff.value_or(std::numeric_limits<double>::infinity())), k(k.value_or(0)), half(options.half),
      points(options.selection, numAtoms) {
    if (k && (*k < 1 || *k > Limits::rowLength))
        fail("k must lie between 1 and ", Limits::rowLength, ", got ", *k);
    if (k && half)
        fail("half cannot be used for the nearest: that j is among the nearest of i does not make i one of j's");
    if (!options.cutoffs.empty()) {
        if (options.cutoff)
            fail("give either cutoff or cutoffs, not both");
        setCutoffs(options.cutoffs);
        setTypes(options.types);
    } else if (!options.types.empty()) {
        fail("types needs a table of cutoffs, with a row and a column for each type");
    } else if (options.cutoff) {
        requirePositive("cutoff", cutoff);
    } else if (!k) {
        fail("a neighbor list needs a cutoff");
    }
    threshold = squaredThreshold(cutoff);

    if (options.selection.particles || options.selection.sources)
        std::sort(points.sources.begin(), points.sources.end());
    if (half) {
        std::vector<char> isSource(numAtoms);
        for (const int atom : points.sources)
            isSource[atom] = 1;
        inBothSets.resize(numAtoms);
        for (const int atom : points.particles)
            inBothSets[atom] = isSource[atom];
    }
}

void NeighborSettings::setCutoffs(const std::vector<std::vector<double>>& cutoffs) {
    numTypes = static_cast<int>(cutoffs.size());
    cutoff = 0;
    for (int a = 0; a < numTypes; a++) {
        if (cutoffs[a].size() != cutoffs.size())
            fail("cutoffs must be square, but has ", numTypes, " rows, and ", cutoffs[a].size(), " numbers in row ", a);
        for (int b = 0; b < numTypes; b++) {
            const double value = cutoffs[a][b];
            if (value != 0 && !(value >= Limits::smallestLength && value <= Limits::largestLength))
                fail("the cutoff for types ", a, " and ", b, " must be 0 or lie between ", Limits::smallestLength,
                     " and ", Limits::largestLength, ", got ", value);
            if (half && b < a && value != cutoffs[b][a])
                fail("a half list needs symmetric cutoffs, but types ", a, " and ", b, " have ", value, " one way and ",
                     cutoffs[b][a], " the other");
            cutoff = std::max(cutoff, value);
            thresholds.push_back(value == 0 ? 0 : squaredThreshold(value));
        }
    }
    requirePositive("the largest cutoff", cutoff);
}

void NeighborSettings::setTypes(const std::vector<int>& atomTypes) {
    requireLength("types", atomTypes.size(), points.numAtoms);
    for (size_t atom = 0; atom < atomTypes.size(); atom++)
        if (atomTypes[atom] < 0 || atomTypes[atom] >= numTypes)
            fail("types has ", atomTypes[atom], " for particle ", atom, ", but the cutoffs are for types 0 to ",
                 numTypes - 1);
    types = atomTypes;
}

} // namespace DensityPlugin
