#include "DeviceArrays.h"
#include "support/Errors.h"
#include <dlpack/dlpack.h>
#include <numeric>

namespace DensityPlugin {

namespace {

using Shared = std::shared_ptr<DeviceArray>;
constexpr const char* CAPSULE_NAME = "openmmdensity.DeviceArray";
/** A consumer renames the capsule when it takes the tensor over. */
template <class Managed>
constexpr const char* UNUSED_TENSOR_NAME = std::is_same_v<Managed, DLManagedTensor> ? "dltensor" : "dltensor_versioned";

template <class Managed>
Managed* findUnused(PyObject* capsule) {
    const char* name = UNUSED_TENSOR_NAME<Managed>;
    return PyCapsule_IsValid(capsule, name) != 0 ? static_cast<Managed*>(PyCapsule_GetPointer(capsule, name)) : nullptr;
}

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

template <class Managed>
PyObject* exportAs(const Shared& array) {
    struct Export {
        Managed managed;
        Shared array;
        std::vector<int64_t> strides;
    };
    const DLTensor tensor = describeTensor(*array, array->share());
    auto* held = new Export{{}, array, std::vector<int64_t>(tensor.ndim, 1)};
    for (int axis = tensor.ndim - 1; axis > 0; axis--)
        held->strides[axis - 1] = held->strides[axis] * tensor.shape[axis];
    Managed& managed = held->managed;
    if constexpr (std::is_same_v<Managed, DLManagedTensorVersioned>)
        managed.version = {1, 0};
    managed.dl_tensor = tensor;
    managed.dl_tensor.strides = held->strides.data();
    managed.manager_ctx = held;
    managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->manager_ctx); };
    return PyCapsule_New(&managed, UNUSED_TENSOR_NAME<Managed>, [](PyObject* exported) {
        if (auto* unused = findUnused<Managed>(exported))
            unused->deleter(unused);
    });
}

/** The capsule keeps its tensor, and so its producer's memory. */
DLTensor readTensor(PyObject* capsule, const char* name) {
    if (PyCapsule_IsValid(capsule, CAPSULE_NAME) != 0) {
        const DeviceArray& array = *unwrapDeviceArray(capsule);
        return describeTensor(array, const_cast<void*>(array.peek()));
    }
    if (const auto* managed = findUnused<DLManagedTensor>(capsule))
        return managed->dl_tensor;
    const auto* managed = findUnused<DLManagedTensorVersioned>(capsule);
    if (managed == nullptr)
        fail("the __dlpack__ method of ", name, " gave no unused DLPack capsule");
    if (managed->version.major != DLPACK_MAJOR_VERSION)
        fail(name, " came as DLPack version ", managed->version.major, ", and this reads version ",
             DLPACK_MAJOR_VERSION, "; pass a NumPy array, or upgrade openmm-density");
    return managed->dl_tensor;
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
    const DLTensor source = readTensor(capsule, name);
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

PyObject* copyDeviceArray(PyObject* capsule) {
    const DeviceArray& array = *unwrapDeviceArray(capsule);
    return wrapDeviceArray(array.copy()).release();
}

PyObject* exportDeviceArray(PyObject* capsule, bool isVersioned) {
    const Shared& array = unwrapDeviceArray(capsule);
    return isVersioned ? exportAs<DLManagedTensorVersioned>(array) : exportAs<DLManagedTensor>(array);
}

void markAsCopy(PyObject* tensor) {
    if (auto* managed = findUnused<DLManagedTensorVersioned>(tensor))
        managed->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
}

} // namespace DensityPlugin
