#pragma once

// The arguments of neighbor lists, from the tuples that the Python package has checked and prepared.

#include "Arguments.h"

namespace DensityPlugin {

/** (distances, vectors, shifts, bytes in a distance) */
void convert(PyObject* object, NeighborFields& fields);
/** (a cutoff, a square table of them or None; types; half; particles; sources; groups; fields) */
void convert(PyObject* object, NeighborOptions& options);
/** (capsule of the offsets, capsule of the indices, particles or None) */
void convert(PyObject* object, DeviceList& list);

} // namespace DensityPlugin
