#pragma once

// Conversions between C++ arguments and the arrays and dicts that the Python package has checked and prepared.

#include "PythonCall.h"

namespace DensityPlugin {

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

inline void convert(PyObject* object, int& number) {
    int64_t wide = 0;
    convert(object, wide);
    number = static_cast<int>(wide);
}

inline void convert(PyObject* object, bool& flag) {
    flag = PyObject_IsTrue(object) == 1;
}

inline void convert(PyObject* object, std::string& text) {
    const char* characters = PyUnicode_AsUTF8(object);
    if (characters == nullptr)
        throw PythonError();
    text = characters;
}

inline void convert(PyObject* object, PyObject*& borrowed) {
    borrowed = object;
}

template <class T, size_t SIZE>
void convert(PyObject* object, std::array<T, SIZE>& array) {
    for (size_t k = 0; k < SIZE; k++)
        convert(own(PySequence_GetItem(object, static_cast<Py_ssize_t>(k))).get(), array[k]);
}

inline void convert(PyObject* object, OpenMM::Vec3& vector) {
    std::array<double, 3> numbers{};
    convert(object, numbers);
    vector = {numbers[0], numbers[1], numbers[2]};
}

template <class T>
void convert(PyObject* object, std::optional<T>& optional) {
    if (object != Py_None)
        convert(object, optional.emplace());
}

/** A dict of options. The structs below come as such dicts, under the names of their members. */
class Named {
public:
    explicit Named(PyObject* dict) : dict(dict) {}

    /** Sets the target, unless the option is absent or None. */
    template <class T>
    const Named& read(const char* name, T& target) const {
        if (PyObject* value = PyDict_GetItemString(dict, name); value != nullptr && value != Py_None)
            convert(value, target);
        return *this;
    }
    template <class T>
    T get(const char* name) const {
        T value{};
        read(name, value);
        return value;
    }
    /** The type that the option "itemSize" gives in bytes. */
    DataType getType() const { return getFloatType(get<int64_t>("itemSize")); }

private:
    PyObject* dict;
};

void convert(PyObject* object, Selection& selection);
/**
 * "positions" is [frames x] atoms x dimensions, "boxes" n x 3 x 3, and "periodic" a tuple of three flags or an array of
 * n x 3. Positions and boxes may be capsules of DLPack or of our own device arrays.
 */
void convert(PyObject* object, Frames& frames);
void convert(PyObject* object, Grid& grid);
void convert(PyObject* object, PackedRange& range);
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
