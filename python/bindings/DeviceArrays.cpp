#include "DeviceArrays.h"

namespace DensityPlugin {

namespace {

using Shared = std::shared_ptr<DeviceArray>;
constexpr const char* CAPSULE_NAME = "openmmdensity.DeviceArray";
/** A consumer renames the capsule when it takes the tensor over. */
constexpr const char* UNUSED_TENSOR_NAME = "dltensor";
constexpr int32_t DLPACK_CUDA = 2;
enum DlpackTypeCode : uint8_t { DLPACK_INT = 0, DLPACK_UINT = 1, DLPACK_FLOAT = 2 };

/** The memory layout of DLPack's DLManagedTensor. */
struct ManagedTensor {
    void* data;
    int32_t deviceType, deviceId;
    int32_t numDimensions;
    uint8_t typeCode, typeBits;
    uint16_t typeLanes;
    int64_t* shape;
    int64_t* strides;
    uint64_t byteOffset;
    void* owner;
    void (*release)(ManagedTensor*);
};

struct Export {
    ManagedTensor tensor;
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
        return DLPACK_UINT;
    return type == DataType::Int32 || type == DataType::Int64 ? DLPACK_INT : DLPACK_FLOAT;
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
    ManagedTensor& tensor = held->tensor;
    tensor.data = array->share();
    tensor.deviceType = DLPACK_CUDA;
    tensor.deviceId = array->getDevice();
    tensor.numDimensions = static_cast<int32_t>(spec.shape.size());
    tensor.typeCode = getTypeCode(spec.type);
    tensor.typeBits = static_cast<uint8_t>(8 * sizeOf(spec.type));
    tensor.typeLanes = 1;
    tensor.shape = held->shape.data();
    tensor.owner = held;
    tensor.release = [](ManagedTensor* self) { delete static_cast<Export*>(self->owner); };
    return PyCapsule_New(&tensor, UNUSED_TENSOR_NAME, [](PyObject* exported) {
        if (PyCapsule_IsValid(exported, UNUSED_TENSOR_NAME) != 0) {
            auto* unused = static_cast<ManagedTensor*>(PyCapsule_GetPointer(exported, UNUSED_TENSOR_NAME));
            unused->release(unused);
        }
    });
}

} // namespace DensityPlugin
