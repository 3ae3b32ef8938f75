#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

// OpenMM's OpenCL platform has loaded the library with these. Declaring them spares a build OpenCL's headers.
extern "C" int32_t clGetPlatformIDs(uint32_t capacity, void** drivers, uint32_t* count);
extern "C" int32_t clGetDeviceIDs(void* driver, uint64_t types, uint32_t capacity, void** devices, uint32_t* count);
extern "C" int32_t clGetDeviceInfo(void* device, uint32_t name, size_t capacity, void* value, size_t* size);

namespace DensityPlugin {

/** The handles that one of OpenCL's functions lists, given a capacity and room for them and their count. */
template <class List>
std::vector<void*> listHandles(const List& list) {
    uint32_t count = 0;
    if (list(0, nullptr, &count) != 0)
        return {};
    std::vector<void*> handles(count);
    list(count, handles.data(), nullptr);
    return handles;
}

inline std::vector<void*> listOpenCLDevices(void* driver, uint64_t types) {
    return listHandles([&](uint32_t capacity, void** devices, uint32_t* count) {
        return clGetDeviceIDs(driver, types, capacity, devices, count);
    });
}

/** A device by OpenMM's two indices. */
inline void* findOpenCLDevice(int driver, int index) {
    constexpr uint64_t CPU = 1 << 1, GPU = 1 << 2;
    return listOpenCLDevices(listHandles(clGetPlatformIDs).at(driver), CPU | GPU).at(index);
}

/** CL_DEVICE_MAX_MEM_ALLOC_SIZE and CL_DEVICE_GLOBAL_MEM_SIZE. */
enum class OpenCLSize : uint32_t { LargestArray = 0x1010, Memory = 0x101F };

inline uint64_t getOpenCLSize(void* device, OpenCLSize name) {
    uint64_t bytes = 0;
    clGetDeviceInfo(device, static_cast<uint32_t>(name), sizeof(bytes), &bytes, nullptr);
    return bytes;
}

/** Whether some OpenCL device is not a CPU. OpenMM lists its devices only from 8.5 on, so this asks OpenCL itself. */
inline bool hasOpenCLGpu() {
    constexpr uint64_t GPU = 1 << 2, ACCELERATOR = 1 << 3;
    for (void* driver : listHandles(clGetPlatformIDs))
        if (!listOpenCLDevices(driver, GPU | ACCELERATOR).empty())
            return true;
    return false;
}

} // namespace DensityPlugin
