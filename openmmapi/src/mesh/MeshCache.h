#pragma once

#include "Mesh.h"
#include <list>
#include <memory>

namespace DensityPlugin {

/**
 * What was prepared for the last few kinds of Mesh, which the frames of a trajectory go back and forth between.
 * It saves time and changes no result.
 */
template <class Prepared>
class MeshCache {
public:
    /** make() returns a shared pointer to a new one. */
    template <class Make>
    std::shared_ptr<Prepared> get(const Mesh& mesh, Make&& make) {
        for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
            if (entry->first.isSimilar(mesh)) {
                entries.splice(entries.begin(), entries, entry);
                return entry->second;
            }
        }
        // The old ones go first, so that they and the new one need not fit in memory together.
        int64_t numNodes = 0;
        size_t numKept = 0;
        entries.remove_if([&](const Entry& entry) {
            numNodes += entry.first.getNumNodes();
            return ++numKept > MOST_OLD_MESHES || numNodes > MOST_OLD_NODES;
        });
        return entries.emplace_front(mesh, make()).second;
    }

    /** One that was prepared for a mesh of the same shape, or null. */
    const Prepared* findSameShape(const Mesh& mesh) const {
        for (const Entry& entry : entries)
            if (entry.first.shape == mesh.shape)
                return entry.second.get();
        return nullptr;
    }

private:
    using Entry = std::pair<Mesh, std::shared_ptr<Prepared>>;
    static constexpr size_t MOST_OLD_MESHES = 15;
    static constexpr int64_t MOST_OLD_NODES = 1 << 23;

    /** The most recently used is first. */
    std::list<Entry> entries;
};

} // namespace DensityPlugin
