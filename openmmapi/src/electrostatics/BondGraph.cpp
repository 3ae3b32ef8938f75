#include "BondGraph.h"
#include "support/Errors.h"
#include <set>
#include <utility>

namespace DensityPlugin {

BondGraph::BondGraph(const AtomPairs& bonds, int numAtoms) : neighbors(numAtoms) {
    for (const auto& [a, b] : bonds) {
        if (std::min(a, b) < 0 || std::max(a, b) >= numAtoms || a == b)
            fail("covalentBonds must join two different atoms of the ", numAtoms, ", got (", a, ", ", b, ")");
        neighbors[a].push_back(b);
        neighbors[b].push_back(a);
    }
}

std::vector<int> BondGraph::listWithin(int numBonds, const std::vector<int>& atoms) const {
    std::set<int> found(atoms.begin(), atoms.end());
    std::vector<int> newest = atoms;
    for (int step = 0; step < numBonds && !newest.empty(); step++)
        for (const int atom : std::exchange(newest, {}))
            for (const int neighbor : neighbors[atom])
                if (found.insert(neighbor).second)
                    newest.push_back(neighbor);
    return {found.begin(), found.end()};
}

std::vector<int> BondGraph::labelMolecules() const {
    std::vector<int> labels(neighbors.size(), -1), waiting;
    for (int first = 0; first < static_cast<int>(labels.size()); first++) {
        waiting.push_back(first);
        while (!waiting.empty()) {
            const int atom = waiting.back();
            waiting.pop_back();
            if (labels[atom] >= 0)
                continue;
            labels[atom] = first;
            waiting.insert(waiting.end(), neighbors[atom].begin(), neighbors[atom].end());
        }
    }
    return labels;
}

} // namespace DensityPlugin
