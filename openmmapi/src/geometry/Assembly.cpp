#include "Assembly.h"
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace DensityPlugin {

namespace {

constexpr int TOTAL_SAMPLES = 512, FEWEST_SAMPLES = 8, MOST_SAMPLES = 48;
constexpr int DESCENT_STEPS = 2;
// In nm.
constexpr double TOUCHING = 0.6, OVERLAPPING = 0.08;
/** How much farther apart than two molecules their closest samples can be. */
constexpr double SAMPLING_ERROR = 2;
constexpr double FAR = std::numeric_limits<double>::infinity();

double length(const Vec3& vector) {
    return std::sqrt(vector.dot(vector));
}

/** The one of these atoms that is nearest to a point. */
int findNearest(const std::vector<int>& atoms, const Vec3* positions, const Vec3& point) {
    int nearest = atoms[0];
    double least = FAR;
    for (const int atom : atoms) {
        const Vec3 delta = positions[atom] - point;
        if (const double square = delta.dot(delta); square < least) {
            least = square;
            nearest = atom;
        }
    }
    return nearest;
}

/** The distance between two sets of atoms, the second moved by `offset`, near the atom `start` of the first. */
double descend(const std::vector<int>& fixed, const std::vector<int>& moved, const Vec3* positions, const Vec3& offset,
               int start) {
    int other = moved[0];
    for (int step = 0; step < DESCENT_STEPS; step++) {
        other = findNearest(moved, positions, positions[start] - offset);
        start = findNearest(fixed, positions, positions[other] + offset);
    }
    return length(positions[other] + offset - positions[start]);
}

struct Sphere {
    Vec3 centre;
    double radius = 0;
};

Sphere enclose(const std::vector<int>& atoms, const Vec3* positions) {
    Sphere sphere;
    for (const int atom : atoms)
        sphere.centre += positions[atom];
    sphere.centre /= static_cast<double>(atoms.size());
    for (const int atom : atoms)
        sphere.radius = std::max(sphere.radius, (positions[atom] - sphere.centre).dot(positions[atom] - sphere.centre));
    sphere.radius = std::sqrt(sphere.radius);
    return sphere;
}

} // namespace

Assembly::Assembly(const std::vector<int>& labels) {
    std::map<int, std::vector<int>> members;
    for (int atom = 0; atom < static_cast<int>(labels.size()); atom++)
        if (labels[atom] >= 0)
            members[labels[atom]].push_back(atom);
    const int share = TOTAL_SAMPLES / std::max(static_cast<int>(members.size()), 1);
    for (auto& [label, atoms] : members) {
        const size_t count = std::min<size_t>(atoms.size(), std::clamp(share, FEWEST_SAMPLES, MOST_SAMPLES));
        std::vector<int> samples(count);
        for (size_t k = 0; k < count; k++)
            samples[k] = atoms[(2 * k + 1) * atoms.size() / (2 * count)];
        molecules.push_back({std::move(atoms), std::move(samples)});
    }
    std::stable_sort(molecules.begin(), molecules.end(),
                     [](const Molecule& a, const Molecule& b) { return a.atoms.size() > b.atoms.size(); });
}

Assembly::Approach Assembly::findApproach(const Molecule& fixed, const Molecule& moved, const Vec3* positions,
                                          const Lattice& lattice) {
    struct Start {
        Approach approach;
        int atom;
    };
    // The closest pair of samples as they are stored, and then in each image that is the nearest for some pair.
    std::vector<Start> starts = {{{FAR, {}}, fixed.samples[0]}};
    const auto note = [&](int atom, const Vec3& delta, const Vec3& shift) {
        const Start start = {{length(delta), shift}, atom};
        const auto same = std::find_if(starts.begin(), starts.end(),
                                       [&](const Start& other) { return other.approach.shift == shift; });
        if (same == starts.end())
            starts.push_back(start);
        else if (start.approach.distance < same->approach.distance)
            *same = start;
    };
    const auto refine = [&](const Start& start) -> Approach {
        const Vec3 offset = lattice.applyShift({}, start.approach.shift);
        return {descend(fixed.atoms, moved.atoms, positions, offset, start.atom), start.approach.shift};
    };
    for (const int atom : fixed.samples)
        note(atom, positions[findNearest(moved.samples, positions, positions[atom])] - positions[atom], {});
    Approach best = refine(starts[0]);
    if (best.distance < TOUCHING)
        return best;
    for (const int atom : fixed.samples)
        for (const int other : moved.samples) {
            const Vec3 delta = positions[other] - positions[atom];
            const Vec3 nearest = lattice.nearestImage(delta);
            note(atom, nearest, lattice.roundingShift(delta - nearest));
        }
    for (const Start& start : starts)
        if (start.approach.distance < best.distance + SAMPLING_ERROR)
            if (const Approach found = refine(start); found.distance < best.distance && found.distance > OVERLAPPING)
                best = found;
    return best;
}

void Assembly::apply(Vec3* positions, const Lattice& lattice) const {
    const size_t count = molecules.size();
    if (count < 2 || lattice.getNumPeriodic() == 0)
        return;
    std::vector<Sphere> spheres;
    spheres.reserve(count);
    for (const Molecule& molecule : molecules)
        spheres.push_back(enclose(molecule.atoms, positions));
    // Prim's algorithm. Each waiting molecule has its closest approach to one that has joined.
    std::vector<Approach> approaches(count, {FAR, {}});
    std::vector<bool> hasJoined(count);
    for (size_t last = 0, joined = 1; joined < count; joined++) {
        hasJoined[last] = true;
        size_t next = count;
        for (size_t k = 0; k < count; k++) {
            if (hasJoined[k])
                continue;
            const double gap = length(lattice.nearestImage(spheres[k].centre - spheres[last].centre)) -
                               spheres[k].radius - spheres[last].radius;
            if (gap < approaches[k].distance && approaches[k].distance >= TOUCHING) {
                const Approach found = findApproach(molecules[last], molecules[k], positions, lattice);
                approaches[k] = found.distance < approaches[k].distance ? found : approaches[k];
            }
            next = next == count || approaches[k].distance < approaches[next].distance ? k : next;
        }
        if (approaches[next].shift != Vec3())
            for (const int atom : molecules[next].atoms)
                positions[atom] = lattice.applyShift(positions[atom], approaches[next].shift);
        last = next;
    }
}

} // namespace DensityPlugin
