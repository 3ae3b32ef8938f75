#include "NeighborSettings.h"
#include "geometry/Lattice.h"
#include "support/Require.h"
#include <algorithm>

namespace DensityPlugin {

NeighborSettings::NeighborSettings(double cutoff, bool half, const Selection& selection, int numAtoms)
    : cutoff(cutoff), half(half), points(selection, numAtoms) {
    requirePositive("cutoff", cutoff);
    threshold = squaredThreshold(cutoff);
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

} // namespace DensityPlugin
