#include "PointSet.h"
#include "support/Require.h"
#include <numeric>
#include <unordered_map>

namespace DensityPlugin {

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
        std::unordered_map<int, int> numbering;
        for (const int id : *selection.groups)
            groups.push_back(numbering.emplace(id, static_cast<int>(numbering.size())).first->second);
    }
}

std::vector<int> PointSet::listUsedAtoms() const {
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

} // namespace DensityPlugin
