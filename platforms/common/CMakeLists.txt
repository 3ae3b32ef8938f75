add_library(DensityCommon OBJECT
    Buffer.cpp
    CellOffsets.cpp
    CommonDensityKernel.cpp
    CommonKernels.cpp
    CommonNeighborsKernel.cpp
    CommonPackedKernel.cpp
    CommonSearchKernel.cpp
    DensitySums.cpp
    Device.cpp
    DeviceBias.cpp
    DevicePoints.cpp
    Gather.cpp)
configure_density_target(DensityCommon)
set_target_properties(DensityCommon PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_include_directories(DensityCommon PUBLIC .)
target_link_libraries(DensityCommon PUBLIC OpenMMDensity)

set(kernel_files
    kernels/applyBias.cc
    kernels/base.cc
    kernels/cellForces.cc
    kernels/cellPairs.cc
    kernels/cellValues.cc
    kernels/cells.cc
    kernels/exact.cc
    kernels/finish.cc
    kernels/forceSums.cc
    kernels/gather.cc
    kernels/grid.cc
    kernels/layout.cc
    kernels/measure.cc
    kernels/neighbors.cc
    kernels/packed.cc
    kernels/pairForce.cc
    kernels/points.cc
    kernels/scan.cc
    kernels/search.cc
    kernels/shared.inc
    kernels/sortRows.cc
    kernels/tileForces.cc
    kernels/tileValues.cc
    kernels/tiles.cc
    ../../openmmapi/formulas/measures.inc
    ../../openmmapi/formulas/packing.inc)
list(TRANSFORM kernel_files PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
set_property(TARGET DensityCommon PROPERTY KERNEL_FILES ${kernel_files})

# The plugin for one of OpenMM's GPU platforms: the common code, its own SOURCES, and the text of all kernels.
function(add_gpu_plugin platform)
    cmake_parse_arguments(PARSE_ARGV 1 OWN "" "" "SOURCES;KERNELS")
    get_target_property(files DensityCommon KERNEL_FILES)
    list(TRANSFORM OWN_KERNELS PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
    list(APPEND files ${OWN_KERNELS})
    set(script "${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake")
    add_custom_command(
        OUTPUT KernelFiles.cpp
        COMMAND "${CMAKE_COMMAND}" "-DFILES=${files}" -DOUTPUT=KernelFiles.cpp -P "${script}"
        DEPENDS ${files} "${script}"
        VERBATIM)
    set(target OpenMMDensity${platform})
    add_density_plugin(${target} ${OWN_SOURCES} "${CMAKE_CURRENT_BINARY_DIR}/KernelFiles.cpp")

    # The plugin takes its symbols from OpenMM's own plugin for the platform, which is loaded before it but need not
    # be installed where it is built. An empty library of the same name records the dependency.
    file(CONFIGURE OUTPUT Empty.cpp CONTENT "")
    add_library(StandIn${platform} SHARED "${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp")
    set_target_properties(StandIn${platform} PROPERTIES OUTPUT_NAME OpenMM${platform})
    add_dependencies(${target} StandIn${platform})
    target_link_libraries(${target} PRIVATE
        DensityCommon -Wl,--push-state,--no-as-needed "$<TARGET_FILE:StandIn${platform}>" -Wl,--pop-state)
endfunction()
