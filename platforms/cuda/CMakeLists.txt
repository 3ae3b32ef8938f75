# Only the driver API's headers are needed: from NVIDIA's Python packages, conda, or a CUDA toolkit.
set(hints ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda)
if(Python_EXECUTABLE)
    execute_process(
        COMMAND "${Python_EXECUTABLE}" -c "import nvidia; print(';'.join(p + '/cu13' for p in nvidia.__path__))"
        OUTPUT_VARIABLE wheels OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    list(PREPEND hints ${wheels})
endif()
find_path(DENSITY_CUDA_INCLUDE_DIR crt/host_defines.h HINTS ${hints}
    PATH_SUFFIXES include targets/x86_64-linux/include targets/sbsa-linux/include)
if(NOT EXISTS "${DENSITY_CUDA_INCLUDE_DIR}/cuda.h")
    message(WARNING "Building without the CUDA platform: its headers were not found. Set CUDA_HOME, or install them "
                    "with: pip install nvidia-cuda-runtime nvidia-cuda-crt")
    unset(DENSITY_CUDA_INCLUDE_DIR CACHE)
    return()
endif()

add_gpu_plugin(CUDA)
target_include_directories(OpenMMDensityCUDA SYSTEM PRIVATE "${DENSITY_CUDA_INCLUDE_DIR}")
