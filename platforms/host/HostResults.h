#pragma once

#include "support/Memory.h"

namespace DensityPlugin {

[[noreturn]] inline void failNoDeviceArrays() {
    fail("device=True needs the CUDA platform; leave it out to get the result on the host");
}

[[noreturn]] inline void failNoDeviceInput() {
    fail("input in a GPU's memory needs the CUDA platform; use that, or copy the input to the host");
}

/** Host memory for a result. Fails if it would not fit, or if the caller wants the result on a device. */
inline void* allocateOnHost(Results& results, const ArraySpec& spec, const char* remedy) {
    if (results.wantsDeviceArrays())
        failNoDeviceArrays();
    return allocateArray(results, spec, remedy);
}

} // namespace DensityPlugin
