#include "WholeMolecules.h"
#include <algorithm>

namespace DensityPlugin {

using namespace Poisson;

WholeMolecules::WholeMolecules(const ElectrostaticsSettings& settings, const std::vector<Vec3>& positions,
                               const Lattice& lattice)
    : settings(settings), lattice(lattice), surelyNearest(std::numeric_limits<double>::infinity()),
      offsets(settings.atoms.size()) {
    for (int k = 0; k < lattice.getNumPeriodic(); k++)
        surelyNearest = std::min(surelyNearest, lattice.getWidth(k) * lattice.getWidth(k) / 5);
    const auto addAtoms = [&](int first, int end) {
        for (int k = first; k < end; k++) {
            units.push_back({positions[settings.atoms[k]], k + 1});
            offsets[k] = Vec3();
        }
    };
    const std::vector<int>& firsts = settings.firstAtoms;
    const bool areWhole = !firsts.empty() && lattice.getNumPeriodic() > 0;
    units.reserve(areWhole ? firsts.size() : offsets.size());
    if (!areWhole)
        addAtoms(0, static_cast<int>(offsets.size()));
    for (size_t molecule = 0; areWhole && molecule + 1 < firsts.size(); molecule++)
        if (!addMolecule(positions, firsts[molecule], firsts[molecule + 1]))
            addAtoms(firsts[molecule], firsts[molecule + 1]);
}

Vec3 WholeMolecules::findNearest(const Vec3& delta) const {
    return delta.dot(delta) < surelyNearest ? delta : lattice.nearestImage(delta);
}

bool WholeMolecules::addMolecule(const std::vector<Vec3>& positions, int first, int end) {
    const int numSamples = std::min(end - first, CENTRE_SAMPLES);
    const auto getSample = [&](int k) {
        return positions[settings.atoms[first + findSample(k, numSamples, end - first)]];
    };
    Vec3 last = getSample(0), sum = last;
    for (int k = 1; k < numSamples; k++) {
        last += findNearest(getSample(k) - last);
        sum += last;
    }
    const Vec3 centre = sum * (1.0 / numSamples);
    for (int k = first; k < end; k++) {
        offsets[k] = findNearest(positions[settings.atoms[k]] - centre);
        if (const Vec3 grown = offsets[k] * MOLECULE_ROOM; findNearest(grown) != grown)
            return false;
    }
    units.push_back({centre, end});
    return true;
}

SiteValues WholeMolecules::sumCoulomb(const Site& site, const Vec3& place) const {
    SiteValues sum{};
    int k = 0;
    for (const Unit& unit : units) {
        const Vec3 fromCentre = lattice.nearestImage(place - unit.centre);
        for (; k < unit.end; k++) {
            const Vec3 d = fromCentre - offsets[k];
            if (!isLeftOut(&site, settings.groups[k], k, settings.bonded.data()))
                addCoulombTerms(&sum, d[0], d[1], d[2], settings.charges[k]);
        }
    }
    return sum;
}

} // namespace DensityPlugin
