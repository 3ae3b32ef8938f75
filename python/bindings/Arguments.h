#pragma once

// Conversions between C++ arguments and the arrays and tuples that the Python package has checked and prepared.

#include "PythonCall.h"

namespace DensityPlugin {

/** PyArg_ParseTuple, which throws if it fails. */
template <class... Targets>
void unpack(PyObject* tuple, const char* format, Targets*... targets) {
    if (PyArg_ParseTuple(tuple, format, targets...) == 0)
        throw PythonError();
}

inline DataType getFloatType(int64_t itemSize) {
    return itemSize == sizeof(float) ? DataType::Float32 : DataType::Float64;
}

/** A C-contiguous array that the caller keeps alive. */
struct ArrayView {
    ArrayView() = default;
    explicit ArrayView(PyObject* object);

    template <class T>
    T* as() const {
        return static_cast<T*>(data);
    }

    void* data = nullptr;
    std::vector<int64_t> shape;
    int64_t itemSize = 0;
    int64_t bytes = 0;
};

inline void convert(PyObject* object, ArrayView& view) {
    view = object == Py_None ? ArrayView() : ArrayView(object);
}

template <class T>
void convert(PyObject* object, std::vector<T>& vector) {
    const ArrayView view(object);
    vector.assign(view.as<T>(), view.as<T>() + view.bytes / sizeof(T));
}

inline void convert(PyObject* object, double& number) {
    number = PyFloat_AsDouble(object);
    if (PyErr_Occurred() != nullptr)
        throw PythonError();
}

inline void convert(PyObject* object, int64_t& number) {
    number = PyLong_AsLongLong(object);
    if (PyErr_Occurred() != nullptr)
        throw PythonError();
}

template <class T>
void convert(PyObject* object, std::optional<T>& optional) {
    if (object != Py_None)
        convert(object, optional.emplace());
}

/** (particles, sources, groups, radii), and perhaps weights */
void convert(PyObject* object, Selection& selection);
/**
 * (positions as [frames x] atoms x dimensions, boxes as n x 3 x 3 or None, three periodic flags or n x 3 of them, first
 * frame, starts of systems or None). Positions and boxes may be DLPack capsules.
 */
void convert(PyObject* object, Frames& frames);
/** (origin, spacing, shape, bytes in a value, scale, offset) */
void convert(PyObject* object, Grid& grid);
/** (start, count or None, bytes in a value) */
void convert(PyObject* object, PackedRange& range);
/** (length, resolution) */
void convert(PyObject* object, FingerprintFormat& format);

/** Copies a vector into the results. */
template <class T>
void giveVector(Results& results, const std::string& name, DataType type, const std::vector<T>& vector) {
    void* data = results.allocate({name, type, {static_cast<int64_t>(vector.size())}});
    std::copy(vector.begin(), vector.end(), static_cast<T*>(data));
}

/** Gives each list that the selection has. */
void giveSelection(Results& results, const Selection& selection);

} // namespace DensityPlugin
