#include "StatisticsSettings.h"
#include "support/Require.h"
#include <algorithm>
#include <numeric>

namespace DensityPlugin {

namespace {

constexpr int MOST_BINS = 1 << 20;

template <class T>
std::vector<T> sortDistinct(std::vector<T> values) {
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return values;
}

/** Checks the atoms of hydrogen bonds, and selects the heavy atoms and the acceptors. */
Selection selectHeavyAtoms(const HydrogenBondOptions& options, int numAtoms) {
    if (options.donors.empty())
        fail("donors is empty, so there are no hydrogens to form bonds; each donor is a heavy atom and its hydrogen");
    if (options.acceptors.empty())
        fail("acceptors is empty, so there is nothing for hydrogens to bond to");
    std::vector<int> heavyAtoms, hydrogens;
    for (const auto& [heavyAtom, hydrogen] : options.donors) {
        heavyAtoms.push_back(heavyAtom);
        hydrogens.push_back(hydrogen);
    }
    heavyAtoms = sortDistinct(heavyAtoms);
    requireIndices("donors", heavyAtoms, numAtoms);
    requireIndices("the column of hydrogens in donors, which is the second,", hydrogens, numAtoms);
    requireIndices("acceptors", options.acceptors, numAtoms);
    for (const int hydrogen : hydrogens)
        if (std::binary_search(heavyAtoms.begin(), heavyAtoms.end(), hydrogen))
            fail("donors has atom ", hydrogen, " both as a heavy atom and as a hydrogen");
    Selection selection;
    selection.particles = heavyAtoms;
    selection.sources = sortDistinct(options.acceptors);
    selection.groups = options.groups;
    return selection;
}

} // namespace

int64_t countOrderedPairs(const PointSet& points) {
    std::vector<int> sourcesByKey(points.numAtoms);
    for (const int j : points.sources)
        sourcesByKey[points.getKey(j)]++;
    int64_t count = 0;
    for (const int i : points.particles)
        count += static_cast<int64_t>(points.sources.size()) - sourcesByKey[points.getKey(i)];
    return count;
}

PairSettings::PairSettings(const Selection& selection, double cutoff, int numAtoms)
    : points(selection, numAtoms), gathered(points), cutoff(cutoff) {
    requirePositive("cutoff", cutoff);
    threshold = squaredThreshold(cutoff);
    const char* empty = numAtoms == 0 ? "positions" : points.particles.empty() ? "particles" : "sources";
    if (points.particles.empty() || points.sources.empty())
        fail("the selection is empty: ", empty, " has no atoms");
}

RdfSettings::RdfSettings(const RdfOptions& options, int numAtoms)
    : PairSettings(options.selection, options.cutoff, numAtoms), numPairs(countOrderedPairs(points)) {
    if (options.bins < 1 || options.bins > MOST_BINS)
        fail("bins must lie between 1 and ", MOST_BINS, ", got ", options.bins);
    for (int k = 0; k <= options.bins; k++) {
        edges.push_back(k < options.bins ? k * (cutoff / options.bins) : cutoff);
        thresholds.push_back(k > 0 ? squaredThreshold(edges[k]) : 0);
    }
}

int RdfSettings::findBin(const Vec3& separation) const {
    const auto above = std::upper_bound(thresholds.begin(), thresholds.end(), separation.dot(separation));
    return static_cast<int>(above - thresholds.begin()) - 1;
}

ContactSettings::ContactSettings(const ContactOptions& options, int numAtoms)
    : PairSettings(options.selection, options.cutoff, numAtoms) {
    if (!options.selection.groups)
        fail("contacts need groups: an integer for every atom, such as the index of its residue");
    points.groups = *options.selection.groups;
    for (const int atom : points.listUsedAtoms())
        if (points.groups[atom] < 0 || points.groups[atom] >= Limits::atoms)
            fail("groups must lie between 0 and ", Limits::atoms - 1, ", got ", points.groups[atom], " for particle ",
                 atom, "; to leave atoms out, give particles");
    for (const auto& [a, b] : options.native) {
        if (a < 0 || b < 0 || a == b)
            fail("native must hold pairs of two different groups, got (", a, ", ", b, ")");
        native.push_back(encodePair(a, b));
    }
    native = sortDistinct(native);
}

// The cosine is taken as a sine so that it is exactly 0 at a right angle.
HydrogenBondSettings::HydrogenBondSettings(const HydrogenBondOptions& options, int numAtoms)
    : PairSettings(selectHeavyAtoms(options, numAtoms), options.cutoff, numAtoms), donors(sortDistinct(options.donors)),
      firstDonors(numAtoms + 1), cosine(std::sin((90 - options.angle) * (M_PI / 180))) {
    if (!(options.angle >= 0 && options.angle < 180))
        fail("angle must be at least 0 and less than 180 degrees, got ", options.angle);
    for (const auto& [heavyAtom, hydrogen] : donors) {
        firstDonors[heavyAtom + 1]++;
        gathered.particles.push_back(hydrogen);
    }
    std::partial_sum(firstDonors.begin(), firstDonors.end(), firstDonors.begin());
}

} // namespace DensityPlugin
