find_sources(sources *.cpp)
add_library(DensityCommon OBJECT ${sources})
precompile_openmm(DensityCommon <openmm/common/ComputeContext.h>)
configure_density_target(DensityCommon)
set_target_properties(DensityCommon PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(DensityCommon PUBLIC .)
target_link_libraries(DensityCommon PUBLIC OpenMMDensity)

# Kernels name each other by file name alone, so no two of these may share one.
find_sources(kernel_files *.cc *.inc "${PROJECT_SOURCE_DIR}/openmmapi/*.inc")
set_property(TARGET DensityCommon PROPERTY KERNEL_FILES ${kernel_files})

# The plugin for one of OpenMM's GPU platforms: the common code, that of the current folder, and the text of all kernels.
function(add_gpu_plugin platform)
    find_sources(own_sources *.cpp)
    find_sources(own_kernels *.cc)
    get_target_property(files DensityCommon KERNEL_FILES)
    list(APPEND files ${own_kernels})
    set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake")
    add_custom_command(
        OUTPUT KernelFiles.cpp
        COMMAND "${CMAKE_COMMAND}" "-DFILES=${files}" -DOUTPUT=KernelFiles.cpp -P "${script}"
        DEPENDS ${files} "${script}"
        VERBATIM)
    set(target OpenMMDensity${platform})
    add_density_plugin(${target} ${own_sources} "${CMAKE_CURRENT_BINARY_DIR}/KernelFiles.cpp")
    target_link_libraries(${target} PRIVATE DensityCommon)
    link_openmm_plugin(${target} ${platform})
endfunction()
