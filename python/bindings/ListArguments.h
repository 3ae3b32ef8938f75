#pragma once

// The arguments of neighbor lists, from the dicts that the Python package has checked and prepared.

#include "Arguments.h"

namespace DensityPlugin {

void convert(PyObject* object, NeighborFields& fields);
/** The selection and the fields are in the same dict. */
void convert(PyObject* object, NeighborOptions& options);
void convert(PyObject* object, DeviceList& list);

} // namespace DensityPlugin
