#pragma once

// Device arrays as Python sees them: a capsule that shares the ownership of one.

#include "PythonCall.h"

namespace DensityPlugin {

Reference wrapDeviceArray(const std::shared_ptr<DeviceArray>& array);
const std::shared_ptr<DeviceArray>& unwrapDeviceArray(PyObject* capsule);
/** Capsules of array[first:end] and array[row], which share the array's memory. */
PyObject* sliceDeviceArray(PyObject* capsule, int64_t first, int64_t end);
PyObject* indexDeviceArray(PyObject* capsule, int64_t row);
/** (shape, NumPy's name of the type, device ordinal) */
PyObject* describeDeviceArray(PyObject* capsule);
void downloadDeviceArray(PyObject* capsule, Results& results);
PyObject* copyDeviceArray(PyObject* capsule);
/** A DLPack capsule that keeps the array alive for as long as its consumer does. */
PyObject* exportDeviceArray(PyObject* capsule, bool isVersioned);
/** Tells the consumer of a DLPack capsule that it alone has the memory, if the capsule is versioned and so can. */
void markAsCopy(PyObject* tensor);

/** Another library's tensor of two or three dimensions on a GPU. */
struct ImportedTensor {
    DeviceTensor tensor;
    std::vector<int64_t> shape;
};
/** Reads a capsule of DLPack or of our own, which must outlive its use. `name` is the argument's, for messages. */
ImportedTensor importTensor(PyObject* capsule, const char* name);

} // namespace DensityPlugin
