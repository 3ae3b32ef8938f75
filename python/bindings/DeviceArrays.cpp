#include "DeviceArrays.h"
#include <dlpack/dlpack.h>

namespace DensityPlugin {

namespace {

using Shared = std::shared_ptr<DeviceArray>;
constexpr const char* CAPSULE_NAME = "openmmdensity.DeviceArray";
/** A consumer renames the capsule when it takes the tensor over. */
constexpr const char* UNUSED_TENSOR_NAME = "dltensor";

struct Export {
    DLManagedTensor managed;
    Shared array;
    std::vector<int64_t> shape;
};

const Shared& unwrap(PyObject* capsule) {
    const auto* array = static_cast<Shared*>(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
    if (array == nullptr)
        throw PythonError();
    return *array;
}

uint8_t getTypeCode(DataType type) {
    if (type == DataType::UInt8)
        return kDLUInt;
    return type == DataType::Int32 || type == DataType::Int64 ? kDLInt : kDLFloat;
}

} // namespace

Reference wrapDeviceArray(const Shared& array) {
    return own(PyCapsule_New(new Shared(array), CAPSULE_NAME, [](PyObject* capsule) { delete &unwrap(capsule); }));
}

PyObject* describeDeviceArray(PyObject* capsule) {
    const DeviceArray& array = *unwrap(capsule);
    return Py_BuildValue("Osi", makeShape(array.getSpec()).get(), getTypeName(array.getSpec().type), array.getDevice());
}

void downloadDeviceArray(PyObject* capsule, Results& results) {
    const DeviceArray& array = *unwrap(capsule);
    array.download(results.allocate(array.getSpec()));
}

PyObject* exportDeviceArray(PyObject* capsule) {
    const Shared& array = unwrap(capsule);
    const ArraySpec& spec = array->getSpec();
    auto* held = new Export{{}, array, spec.shape};
    DLTensor& tensor = held->managed.dl_tensor;
    tensor.data = array->share();
    tensor.device = {kDLCUDA, array->getDevice()};
    tensor.ndim = static_cast<int32_t>(spec.shape.size());
    tensor.dtype = {getTypeCode(spec.type), static_cast<uint8_t>(8 * sizeOf(spec.type)), 1};
    tensor.shape = held->shape.data();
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
