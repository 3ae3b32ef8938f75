#pragma once

// The options of Electrostatics come as dicts, whose keys are the names of the members. A key that is absent or None
// leaves the default.

#include "Arguments.h"

namespace DensityPlugin {

/** The surface is "gaussian" or "molecular". */
void convert(PyObject* object, Dielectric& dielectric);
void convert(PyObject* object, ElectrostaticsOptions& options);
void convert(PyObject* object, Sites& sites);

} // namespace DensityPlugin
