// The C++ API as the Python package calls it. The package checks shapes, strips units and holds the documentation;
// openmmdensity/_binary/swig.pyi has the types.
%module swig

%include <std_string.i>
%include <std_map.i>
%include <stdint.i>
%import "openmm.i"
%template() std::map<std::string, std::string>;
%apply long long { int64_t };

%{
#include "Arguments.h"
#include "DeviceArrays.h"
#include "ListArguments.h"
#include "ParameterArguments.h"
#include "StatisticsArguments.h"
using namespace DensityPlugin;
%}

%define GUARD(statement)
    try {
        statement
    } catch (...) {
        translateException();
        SWIG_fail;
    }
%enddef

%define CONVERTED(Type...)
%typemap(in) const Type& (Type converted) {
    GUARD(convert($input, converted);)
    $1 = &converted;
}
%enddef
CONVERTED(ArrayView)
CONVERTED(Selection)
CONVERTED(Frames)
CONVERTED(Grid)
CONVERTED(PackedRange)
CONVERTED(NeighborFields)
CONVERTED(NeighborOptions)
CONVERTED(DeviceList)
CONVERTED(FingerprintFormat)
CONVERTED(RdfOptions)
CONVERTED(ContactOptions)
CONVERTED(HydrogenBondOptions)
CONVERTED(std::optional<int64_t>)
CONVERTED(std::vector<double>)
CONVERTED(std::vector<OpenMM::Vec3>)
CONVERTED(std::optional<double>)
CONVERTED(std::optional<std::vector<int>>)
CONVERTED(std::optional<std::vector<double>>)

// A function with Results returns a dict of arrays. Where they are named `placed`, Python says if it wants them on
// the device.
%typemap(in, numinputs=0) Results& (PythonResults arrays) { $1 = &arrays; }
%typemap(in) Results& placed (PythonResults arrays) {
    arrays.onDevice = $input == Py_True;
    $1 = &arrays;
}
%typemap(argout) Results& {
    Py_DECREF($result);
    $result = static_cast<PythonResults*>($1)->getDict();
}

%exception { GUARD($action) }
%define WITHOUT_GIL(name)
%exception name { GUARD(const Unlocked unlocked; $action) }
%enddef

%nodefaultctor;
%constant const char* version = DENSITY_VERSION;

PyObject* describeDeviceArray(PyObject* capsule);
PyObject* sliceDeviceArray(PyObject* capsule, int64_t first, int64_t end);
PyObject* indexDeviceArray(PyObject* capsule, int64_t row);
void downloadDeviceArray(PyObject* capsule, Results& results);
PyObject* copyDeviceArray(PyObject* capsule);
PyObject* exportDeviceArray(PyObject* capsule, bool isVersioned);
void markAsCopy(PyObject* tensor);
PyObject* pointToFunction(OpenMM::TabulatedFunction& function);

%include "interfaces/measure.i"
%include "interfaces/forces.i"
%include "interfaces/contexts.i"
%include "interfaces/analyzer.i"
%include "interfaces/grid.i"
%include "interfaces/neighbors.i"
%include "interfaces/packed.i"
%include "interfaces/similarity.i"
%include "interfaces/electrostatics.i"
%include "interfaces/statistics.i"
%include "interfaces/samples.i"
%include "interfaces/rows.i"
%include "interfaces/molecules.i"
%include "interfaces/trajectory.i"
