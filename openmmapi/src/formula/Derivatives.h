#pragma once

// Derivatives in reverse mode: from the result back to what it depends on. They are further nodes of the same Graph.

#include "Graph.h"

namespace DensityPlugin {

enum class Side { Particles, Sources };

/** The derivatives of a value that has no sums, with respect to some leaves. */
std::vector<Value> differentiate(Graph& graph, Value value, const std::vector<Value>& leaves);

/**
 * What each particle and each source contributes to the gradient of the sum of Input * value over the particles: the
 * force on it, and then its share of the derivative with respect to each of the `globals`.
 *
 * Each stage of sums has a stage that goes back through it. That too is made of sums, in which an atom gathers from its
 * neighbors, so nothing is scattered. With one set of atoms the particles' entry has everything.
 */
std::map<Side, std::vector<Value>> deriveGradient(Graph& graph, Value value, const std::vector<Value>& globals,
                                                  bool hasOneSet);

} // namespace DensityPlugin
