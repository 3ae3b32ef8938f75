#pragma once

// The options and results of the pair statistics, as the Python package passes and takes them.

#include "Arguments.h"

namespace DensityPlugin {

/** (cutoff, bins, (particles, sources, groups), by frame) */
void convert(PyObject* object, RdfOptions& options);
/** (cutoff, (particles, sources, groups), native pairs, by frame) */
void convert(PyObject* object, ContactOptions& options);
/** (donors, acceptors, cutoff, angle, groups) */
void convert(PyObject* object, HydrogenBondOptions& options);

/** These give each member as an array of the same name. */
void giveStatistics(Results& results, const RadialDistribution& rdf);
void giveStatistics(Results& results, const Contacts& contacts);
void giveStatistics(Results& results, const HydrogenBonds& found);

} // namespace DensityPlugin
