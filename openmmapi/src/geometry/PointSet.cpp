#include "PointSet.h"
#include "support/Require.h"
#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace DensityPlugin {

namespace {

/** Numbers the groups from 0, as they first appear. */
std::vector<int> numberGroups(const int* ids, int numAtoms) {
    std::unordered_map<int, int> numbering;
    std::vector<int> groups(numAtoms);
    for (int atom = 0; atom < numAtoms; atom++)
        groups[atom] = numbering.try_emplace(ids[atom], static_cast<int>(numbering.size())).first->second;
    return groups;
}

/** Groups atoms by system, and gives where each system's start. Returns their former places, or nothing if none moved.
 */
std::vector<int> groupBySystem(std::vector<int>& atoms, const std::vector<int64_t>& starts, std::vector<int>& firsts) {
    std::vector<int> places;
    if (!std::is_sorted(atoms.begin(), atoms.end())) {
        std::vector<int64_t> systems;
        systems.reserve(atoms.size());
        for (const int atom : atoms)
            systems.push_back(std::upper_bound(starts.begin(), starts.end(), atom) - starts.begin());
        places = listRange(0, static_cast<int>(atoms.size()));
        std::stable_sort(places.begin(), places.end(), [&](int a, int b) { return systems[a] < systems[b]; });
        const std::vector<int> given = atoms;
        for (size_t k = 0; k < atoms.size(); k++)
            atoms[k] = given[places[k]];
    }
    for (const int64_t start : starts)
        firsts.push_back(static_cast<int>(std::lower_bound(atoms.begin(), atoms.end(), start) - atoms.begin()));
    return places;
}

} // namespace

std::vector<int> listRange(int first, int count) {
    std::vector<int> indices(count);
    std::iota(indices.begin(), indices.end(), first);
    return indices;
}

PointSet::PointSet(const Selection& selection, int numAtoms) : numAtoms(numAtoms) {
    if (numAtoms > Limits::atoms)
        fail("there are ", numAtoms, " particles, and the limit is ", Limits::atoms);
    if (selection.particles)
        requireIndices("particles", *selection.particles, numAtoms);
    if (selection.sources)
        requireIndices("sources", *selection.sources, numAtoms);
    particles = selection.particles ? *selection.particles : listRange(0, numAtoms);
    sources = selection.sources ? *selection.sources : particles;
    if (selection.groups) {
        requireLength("groups", selection.groups->size(), numAtoms);
        groups = numberGroups(selection.groups->data(), numAtoms);
    }
}

std::vector<int> PointSet::listUsedAtoms() const {
    if (static_cast<int>(sources.size()) == numAtoms)
        return listRange(0, numAtoms);
    std::vector<bool> isUsed(numAtoms);
    for (const auto* set : {&particles, &sources})
        for (const int atom : *set)
            if (atom < numAtoms)
                isUsed[atom] = true;
    std::vector<int> atoms;
    for (int atom = 0; atom < numAtoms; atom++)
        if (isUsed[atom])
            atoms.push_back(atom);
    return atoms;
}

SystemPoints::SystemPoints(const PointSet& points)
    : starts{0, points.numAtoms}, particles(points.particles), sources(points.sources),
      firstParticles{0, static_cast<int>(particles.size())}, firstSources{0, static_cast<int>(sources.size())} {}

SystemPoints::SystemPoints(const PointSet& points, const std::vector<int64_t>& starts)
    : starts(starts), particles(points.particles), sources(points.sources) {
    rows = groupBySystem(particles, starts, firstParticles);
    groupBySystem(sources, starts, firstSources);
}

PointSet SystemPoints::select(const PointSet& points, int64_t system) const {
    const auto first = static_cast<int>(starts[system]);
    PointSet own;
    own.numAtoms = static_cast<int>(starts[system + 1]) - first;
    for (int k = firstParticles[system]; k < firstParticles[system + 1]; k++)
        own.particles.push_back(particles[k] - first);
    for (int k = firstSources[system]; k < firstSources[system + 1]; k++)
        own.sources.push_back(sources[k] - first);
    if (!points.groups.empty())
        own.groups = numberGroups(points.groups.data() + first, own.numAtoms);
    return own;
}

} // namespace DensityPlugin
