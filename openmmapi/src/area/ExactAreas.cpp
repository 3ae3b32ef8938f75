#include "ExactAreas.h"
#include "openmmdensity/Interrupt.h"
#include <algorithm>

namespace DensityPlugin {

namespace {

struct Cap {
    Vec3 separation;
    double level;
};

} // namespace

void requireFewImages(const DensitySettings& settings, const Lattice& lattice) {
    double count = 1;
    for (int k = 0; k < lattice.getNumPeriodic(); k++)
        count *= 2 * std::floor(settings.range / lattice.getWidth(k) + 0.5) + 1;
    if (count > MOST_AREA_IMAGES)
        fail("spheres of radius ", settings.range / 2, " nm reach ", count, " periodic images of the box, and the ",
             "limit for an area is ", MOST_AREA_IMAGES, "; check that the radii, the probe and the box are all in nm");
}

ExactAreas::ExactAreas(const DensitySettings& settings, const std::vector<Vec3>& positions, const Lattice& lattice)
    : settings(settings), positions(positions), lattice(lattice) {
    requireFewImages(settings, lattice);
    imageOffsets = lattice.listImageOffsets(settings.range);
}

double ExactAreas::toArea(int atom, int numExposed) const {
    const double radius = settings.coefficients[atom];
    return (radius * radius) * (numExposed * settings.getAreaPerPoint());
}

double ExactAreas::compute(int atom, const std::vector<int>& candidates) const {
    InterruptScope::check();
    const double radius = settings.coefficients[atom];
    const bool hasGroups = !settings.points.groups.empty();
    std::vector<Cap> caps;
    for (const int source : candidates) {
        if (hasGroups && settings.points.getKey(source) == settings.points.getKey(atom))
            continue;
        const double other = settings.coefficients[source];
        const Vec3 delta = positions[source] - positions[atom];
        const Vec3 base = lattice.roundingShift(delta);
        for (const Vec3& offset : imageOffsets) {
            const Vec3 d = lattice.applyShift(delta, base + offset);
            const double square = d.dot(d);
            if (square == 0 && other == radius && source < atom)
                return 0;
            // An atom's own sphere is a cap that hides nothing.
            if (square < (radius + other) * (radius + other))
                caps.push_back({d, square + (radius - other) * (radius + other)});
        }
    }

    int numExposed = 0;
    for (const Vec3& u : settings.spherePoints) {
        const auto hides = [&](const Cap& cap) { return 2 * radius * u.dot(cap.separation) > cap.level; };
        const auto found = std::find_if(caps.begin(), caps.end(), hides);
        if (found == caps.end())
            numExposed++;
        else // It will probably hide the next point too.
            std::iter_swap(caps.begin(), found);
    }
    return toArea(atom, numExposed);
}

} // namespace DensityPlugin
