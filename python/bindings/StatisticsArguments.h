#pragma once

// The options and results of the pair statistics, as the Python package passes and takes them.

#include "Arguments.h"

namespace DensityPlugin {

/** A selection is in the same dict as the other options. */
void convert(PyObject* object, RdfOptions& options);
void convert(PyObject* object, ContactOptions& options);
void convert(PyObject* object, HydrogenBondOptions& options);

/** These give each member as an array of the same name. */
void giveStatistics(Results& results, const RadialDistribution& rdf);
void giveStatistics(Results& results, const Contacts& contacts);
void giveStatistics(Results& results, const HydrogenBonds& found);

} // namespace DensityPlugin
