#include "ElectrostaticsArguments.h"

namespace DensityPlugin {

namespace {

/** The value of a key, or null. */
PyObject* findOption(PyObject* options, const char* name) {
    PyObject* value = PyDict_GetItemString(options, name);
    return value == Py_None ? nullptr : value;
}

template <class T>
void readOption(PyObject* options, const char* name, T& target) {
    if (PyObject* value = findOption(options, name))
        convert(value, target);
}

void readOption(PyObject* options, const char* name, int& target) {
    int64_t number = target;
    readOption(options, name, number);
    target = static_cast<int>(number);
}

} // namespace

void convert(PyObject* object, Dielectric& dielectric) {
    readOption(object, "radii", dielectric.radii);
    readOption(object, "solute", dielectric.solute);
    readOption(object, "inside", dielectric.inside);
    readOption(object, "outside", dielectric.outside);
    readOption(object, "sigma", dielectric.sigma);
    readOption(object, "exponent", dielectric.exponent);
    readOption(object, "probe", dielectric.probe);
    if (PyObject* surface = findOption(object, "surface"))
        dielectric.surface = PyUnicode_CompareWithASCIIString(surface, "molecular") == 0
                                 ? Dielectric::Surface::Molecular
                                 : Dielectric::Surface::Gaussian;
}

void convert(PyObject* object, ElectrostaticsOptions& options) {
    readOption(object, "salt", options.salt);
    readOption(object, "temperature", options.temperature);
    readOption(object, "spacing", options.spacing);
    readOption(object, "padding", options.padding);
    readOption(object, "tolerance", options.tolerance);
    readOption(object, "maxIterations", options.maxIterations);
    readOption(object, "covalentBonds", options.covalentBonds);
    if (findOption(object, "excludeBonded") != nullptr)
        readOption(object, "excludeBonded", options.excludeBonded.emplace());
}

void convert(PyObject* object, Sites& sites) {
    readOption(object, "points", sites.points);
    readOption(object, "atoms", sites.atoms);
    readOption(object, "bonds", sites.bonds);
    readOption(object, "groups", sites.groups);
    readOption(object, "sources", sites.sources);
}

} // namespace DensityPlugin
