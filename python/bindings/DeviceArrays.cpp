#include "DeviceArrays.h"
#include "support/Errors.h"
#include <dlpack/dlpack.h>
#include <numeric>

namespace DensityPlugin {

namespace {

using Shared = std::shared_ptr<DeviceArray>;
constexpr const char* CAPSULE_NAME = "openmmdensity.DeviceArray";
/** A consumer renames the capsule when it takes the tensor over. */
constexpr const char* UNUSED_TENSOR_NAME = "dltensor";

struct Export {
    DLManagedTensor managed;
    Shared array;
};

uint8_t getTypeCode(DataType type) {
    if (type == DataType::UInt8)
        return kDLUInt;
    return type == DataType::Int32 || type == DataType::Int64 ? kDLInt : kDLFloat;
}

/** The array must outlive the description. */
DLTensor describeTensor(const DeviceArray& array, void* data) {
    const ArraySpec& spec = array.getSpec();
    DLTensor tensor{};
    tensor.data = data;
    tensor.device = {kDLCUDA, array.getDevice()};
    tensor.ndim = static_cast<int32_t>(spec.shape.size());
    tensor.dtype = {getTypeCode(spec.type), static_cast<uint8_t>(8 * sizeOf(spec.type)), 1};
    tensor.shape = const_cast<int64_t*>(spec.shape.data());
    return tensor;
}

/** Rows `first` to `end` of an array's first axis. */
Shared viewRows(const DeviceArray& array, int64_t first, int64_t end, bool keepsAxis) {
    std::vector<int64_t> shape = array.getSpec().shape;
    if (first < 0 || end < first || end > shape.at(0))
        throw std::out_of_range("a view must lie within its device array");
    const int64_t rowLength = std::accumulate(shape.begin() + 1, shape.end(), int64_t{1}, std::multiplies<>());
    shape[0] = end - first;
    return array.view(first * rowLength, {shape.begin() + (keepsAxis ? 0 : 1), shape.end()});
}

} // namespace

const Shared& unwrapDeviceArray(PyObject* capsule) {
    const auto* array = static_cast<Shared*>(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
    if (array == nullptr)
        throw PythonError();
    return *array;
}

Reference wrapDeviceArray(const Shared& array) {
    return own(
        PyCapsule_New(new Shared(array), CAPSULE_NAME, [](PyObject* capsule) { delete &unwrapDeviceArray(capsule); }));
}

PyObject* describeDeviceArray(PyObject* capsule) {
    const DeviceArray& array = *unwrapDeviceArray(capsule);
    return Py_BuildValue("Osi", makeShape(array.getSpec()).get(), getTypeName(array.getSpec().type), array.getDevice());
}

PyObject* sliceDeviceArray(PyObject* capsule, int64_t first, int64_t end) {
    return wrapDeviceArray(viewRows(*unwrapDeviceArray(capsule), first, end, true)).release();
}

PyObject* indexDeviceArray(PyObject* capsule, int64_t row) {
    return wrapDeviceArray(viewRows(*unwrapDeviceArray(capsule), row, row + 1, false)).release();
}

void downloadDeviceArray(PyObject* capsule, Results& results) {
    const DeviceArray& array = *unwrapDeviceArray(capsule);
    array.download(results.allocate(array.getSpec()));
}

ImportedTensor importTensor(PyObject* capsule, const char* name) {
    DLTensor source{};
    if (PyCapsule_IsValid(capsule, CAPSULE_NAME) != 0) {
        const DeviceArray& array = *unwrapDeviceArray(capsule);
        source = describeTensor(array, const_cast<void*>(array.peek()));
    } else if (const auto* managed = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule, UNUSED_TENSOR_NAME))) {
        source = managed->dl_tensor;
    } else {
        throw PythonError();
    }
    if (source.dtype.code != kDLFloat || (source.dtype.bits != 32 && source.dtype.bits != 64) ||
        source.dtype.lanes != 1)
        fail(name, " on a GPU must be float32 or float64, got ",
             source.dtype.code == kDLFloat ? "floats" : "another type", " of ", int{source.dtype.bits}, " bits");
    if (source.ndim != 2 && source.ndim != 3)
        fail(name, " on a GPU must have two or three dimensions, got ", source.ndim);
    ImportedTensor imported = {{}, {source.shape, source.shape + source.ndim}};
    DeviceTensor& tensor = imported.tensor;
    tensor.data = static_cast<const char*>(source.data) + source.byte_offset;
    tensor.type = source.dtype.bits == 32 ? DataType::Float32 : DataType::Float64;
    tensor.device = source.device.device_id;
    tensor.count = source.ndim == 3 ? source.shape[0] : 1;
    int64_t compact = 1;
    for (int axis = source.ndim - 1; axis >= 0; compact *= source.shape[axis--])
        tensor.strides.at(axis + 3 - source.ndim) = source.strides != nullptr ? source.strides[axis] : compact;
    return imported;
}

PyObject* exportDeviceArray(PyObject* capsule) {
    const Shared& array = unwrapDeviceArray(capsule);
    auto* held = new Export{{}, array};
    held->managed.dl_tensor = describeTensor(*array, array->share());
    held->managed.manager_ctx = held;
    held->managed.deleter = [](DLManagedTensor* self) { delete static_cast<Export*>(self->manager_ctx); };
    return PyCapsule_New(&held->managed, UNUSED_TENSOR_NAME, [](PyObject* exported) {
        if (PyCapsule_IsValid(exported, UNUSED_TENSOR_NAME) != 0) {
            auto* unused = static_cast<DLManagedTensor*>(PyCapsule_GetPointer(exported, UNUSED_TENSOR_NAME));
            unused->deleter(unused);
        }
    });
}

} // namespace DensityPlugin
