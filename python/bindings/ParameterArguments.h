#pragma once

#include "Arguments.h"

namespace DensityPlugin {

/** A capsule that points to a function, which the caller keeps alive. */
PyObject* pointToFunction(OpenMM::TabulatedFunction& function);
/** Shares a function with the Python object that owns it, and keeps that alive. */
std::shared_ptr<OpenMM::TabulatedFunction> shareFunction(OpenMM::TabulatedFunction& function, PyObject* owner);
/** A dict of floats, arrays and such capsules. */
void convert(PyObject* object, Parameters& parameters);

} // namespace DensityPlugin
