#pragma once

#include <cstdint>
#include <vector>

// OpenMM's OpenCL platform has loaded the library with these. Declaring them spares a build OpenCL's headers.
extern "C" int32_t clGetPlatformIDs(uint32_t capacity, void** drivers, uint32_t* count);
extern "C" int32_t clGetDeviceIDs(void* driver, uint64_t types, uint32_t capacity, void** devices, uint32_t* count);

namespace DensityPlugin {

/** Whether some OpenCL device is not a CPU. OpenMM lists its devices only from 8.5 on, so this asks OpenCL itself. */
inline bool hasOpenCLGpu() {
    constexpr int32_t SUCCESS = 0;
    constexpr uint64_t GPU = 1 << 2, ACCELERATOR = 1 << 3;
    uint32_t count = 0;
    if (clGetPlatformIDs(0, nullptr, &count) != SUCCESS)
        return false;
    std::vector<void*> drivers(count);
    clGetPlatformIDs(count, drivers.data(), nullptr);
    for (void* driver : drivers)
        if (clGetDeviceIDs(driver, GPU | ACCELERATOR, 0, nullptr, &count) == SUCCESS && count > 0)
            return true;
    return false;
}

} // namespace DensityPlugin
