find_sources(sources *.cpp)
find_sources(loop_sources *Loops.cpp)
list(REMOVE_ITEM sources ${loop_sources})
add_density_plugin(OpenMMDensityCPU ${sources})
link_openmm_plugin(OpenMMDensityCPU CPU)
precompile_openmm(OpenMMDensityCPU)
target_include_directories(OpenMMDensityCPU PRIVATE .)

# Release builds at -O2 would leave the plain loops scalar.
target_compile_options(OpenMMDensityCPU PRIVATE -ftree-vectorize)

find_own_header(DENSITY_XSIMD_DIR xsimd/config/xsimd_config.hpp XSIMD_VERSION_MAJOR 13)
find_header(DENSITY_XSIMD_DIR xsimd/xsimd.hpp pythran . "pip install pythran, or conda install xsimd")

# The inner loops, compiled once for each instruction set.
function(add_cpu_loops set lanes)
    set(table Loops${set})
    add_library(${table} OBJECT ${loop_sources})
    target_include_directories(${table} PRIVATE .)
    target_include_directories(${table} SYSTEM PRIVATE "${DENSITY_XSIMD_DIR}")
    configure_density_target(${table})
    set_target_properties(${table} PROPERTIES CXX_VISIBILITY_PRESET hidden)
    target_compile_definitions(${table} PRIVATE DENSITY_INSTRUCTION_SET=${set} DENSITY_LANES=${lanes})
    target_compile_options(${table} PRIVATE "$<$<CONFIG:Release,RelWithDebInfo>:-O3>" -Wno-psabi ${ARGN})
    # GCC 12 warns of its own AVX-512 intrinsics.
    target_compile_options(${table} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")
    target_link_libraries(${table} PRIVATE OpenMMDensity)
    target_link_libraries(OpenMMDensityCPU PRIVATE ${table})
endfunction()

add_cpu_loops(Baseline 4)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
    add_cpu_loops(Avx2 8 -mavx2 -mfma)
    add_cpu_loops(Avx512 16 -mavx512f -mavx512cd -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
    target_compile_definitions(OpenMMDensityCPU PRIVATE DENSITY_HAS_X86_LOOPS)
endif()
