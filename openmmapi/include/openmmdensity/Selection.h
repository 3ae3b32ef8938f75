#pragma once

#include "openmmdensity/Parameters.h"
#include <optional>
#include <tuple>
#include <vector>

namespace DensityPlugin {

/** Which atoms take part in a calculation. An absent list means its default, an empty list means no atoms. */
struct Selection {
    /** The atoms that get a value or a row, in this order. By default all. */
    std::optional<std::vector<int>> particles;
    /** The atoms that contribute or are listed. By default the particles. */
    std::optional<std::vector<int>> sources;
    /** An integer for every atom. Pairs within one group are left out. */
    std::optional<std::vector<int>> groups;
    /** A radius in nm for every atom. Only measures whose sources have a size use them. */
    std::optional<std::vector<double>> radii;
    /** A number for every atom, by which its term as a source is multiplied. Only for measures that are sums. */
    std::optional<std::vector<double>> weights = {};
    /** For a measure that is a formula. A DensityForce keeps its own in its EnergyFunction. */
    Parameters parameters = {};

    bool operator==(const Selection& other) const {
        return std::tie(particles, sources, groups, radii, weights, parameters) ==
               std::tie(other.particles, other.sources, other.groups, other.radii, other.weights, other.parameters);
    }
};

} // namespace DensityPlugin
