#include "PythonCall.h"
#include "Arguments.h"
#include "DeviceArrays.h"
#include "openmm/OpenMMException.h"

namespace DensityPlugin {

namespace {

constexpr std::chrono::milliseconds POLL_INTERVAL(50);

class Locked {
public:
    Locked() : state(PyGILState_Ensure()) {}
    ~Locked() { PyGILState_Release(state); }
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;

private:
    PyGILState_STATE state;
};

/** A new reference to something in a module. */
PyObject* importName(const char* module, const char* name) {
    return PyObject_GetAttrString(own(PyImport_ImportModule(module)).get(), name);
}

/** A warning that Python's filters made an error. OpenMM's own bindings raise it as an OpenMMException. */
struct RaisedWarning : OpenMM::OpenMMException {
    using OpenMMException::OpenMMException;
};

} // namespace

void warnInPython(const std::string& message) {
    const Locked locked;
    const Reference warn = own(importName("openmmdensity.core.warning", "warn"));
    PyObject* result = PyObject_CallFunction(warn.get(), "s", message.c_str());
    Py_XDECREF(result);
    if (result != nullptr)
        return;
    const bool isInterrupted = PyErr_ExceptionMatches(PyExc_KeyboardInterrupt) != 0;
    PyErr_Clear();
    if (!isInterrupted)
        throw RaisedWarning(message);
    PyErr_SetInterrupt();
}

PyObject* checked(PyObject* object) {
    if (object == nullptr)
        throw PythonError();
    return object;
}

Reference own(PyObject* object) {
    return {checked(object), Py_DecRef};
}

void translateException() {
    try {
        throw;
    } catch (const PythonError&) {
        return;
    } catch (const RaisedWarning& warning) {
        PyErr_SetString(PyExc_UserWarning, warning.what());
    } catch (const std::bad_alloc&) {
        PyErr_NoMemory();
    } catch (const std::exception& error) {
        PyErr_SetString(own(importName("openmm", "OpenMMException")).get(), error.what());
    }
}

Unlocked::Unlocked()
    : state(PyEval_SaveThread()), lastPoll(std::chrono::steady_clock::now()), scope([this] { poll(); }) {}

void Unlocked::poll() {
    const auto now = std::chrono::steady_clock::now();
    if (now - lastPoll < POLL_INTERVAL)
        return;
    lastPoll = now;
    const Locked locked;
    if (PyErr_CheckSignals() != 0)
        throw PythonError();
}

const char* getTypeName(DataType type) {
    constexpr std::array<const char*, 5> names = {"uint8", "int32", "int64", "float32", "float64"};
    return names.at(static_cast<size_t>(type));
}

Reference makeShape(const ArraySpec& spec) {
    Reference shape = own(PyTuple_New(static_cast<Py_ssize_t>(spec.shape.size())));
    for (size_t k = 0; k < spec.shape.size(); k++)
        PyTuple_SetItem(shape.get(), static_cast<Py_ssize_t>(k), checked(PyLong_FromLongLong(spec.shape[k])));
    return shape;
}

void* PythonResults::allocate(const ArraySpec& spec) {
    const Locked locked;
    static PyObject* const empty = checked(importName("numpy", "empty"));
    const Reference array = own(PyObject_CallFunction(empty, "Os", makeShape(spec).get(), getTypeName(spec.type)));
    store(spec.name, array);
    return ArrayView(array.get()).data;
}

void PythonResults::adopt(const std::shared_ptr<DeviceArray>& array) {
    const Locked locked;
    store(array->getSpec().name, wrapDeviceArray(array));
}

void PythonResults::store(const std::string& name, const Reference& value) {
    if (PyDict_SetItemString(arrays.get(), name.c_str(), value.get()) != 0)
        throw PythonError();
}

} // namespace DensityPlugin
