#pragma once

// Running a C++ query on behalf of Python: the GIL, Ctrl-C, exceptions and results.

#include <Python.h>

#include "OpenMMDensity.h"
#include <chrono>

namespace DensityPlugin {

/** Thrown when a Python exception is already set. */
struct PythonError {};

/** Returns the object, or throws if the call that should have made it failed. */
PyObject* checked(PyObject* object);

/** Sets the Python exception for the C++ exception that is being handled. */
void translateException();

/** A WarningHandler. */
void warnInPython(const std::string& message);

/** An owned reference. */
using Reference = std::unique_ptr<PyObject, void (*)(PyObject*)>;
Reference own(PyObject* object);

/** While one exists the GIL is released, and signal handlers get to run now and then. */
class Unlocked {
public:
    Unlocked();
    ~Unlocked() { PyEval_RestoreThread(state); }
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;

private:
    void poll();

    PyThreadState* state;
    std::chrono::steady_clock::time_point lastPoll;
    InterruptScope scope;
};

/** NumPy's name for a type. */
const char* getTypeName(DataType type);
Reference makeShape(const ArraySpec& spec);

/** Collects a query's arrays in a dict: new NumPy arrays, or capsules of device arrays. Made and ended with the GIL. */
class PythonResults : public Results {
public:
    void* allocate(const ArraySpec& spec) override;
    bool wantsDeviceArrays() const override { return onDevice; }
    void adopt(const std::shared_ptr<DeviceArray>& array) override;
    /** A new reference to the dict. */
    PyObject* getDict() const { return Py_NewRef(arrays.get()); }

    bool onDevice = false;

private:
    void store(const std::string& name, const Reference& value);

    Reference arrays = own(PyDict_New());
};

} // namespace DensityPlugin
