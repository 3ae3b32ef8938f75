# GoogleTest is linked statically, so that the executable can be carried to a machine with a GPU.
find_path(GTEST_INCLUDE_DIR gtest/gtest.h REQUIRED)
find_library(GTEST_STATIC_LIBRARY NAMES libgtest.a gtest REQUIRED)
find_package(Threads REQUIRED)

find_sources(sources *.cpp)
add_executable(TestOpenMMDensity ${sources})
precompile_openmm(TestOpenMMDensity <gtest/gtest.h>)
configure_density_target(TestOpenMMDensity)
target_include_directories(TestOpenMMDensity SYSTEM PRIVATE "${GTEST_INCLUDE_DIR}")
target_link_libraries(TestOpenMMDensity PRIVATE OpenMMDensity "${GTEST_STATIC_LIBRARY}" Threads::Threads)
# The cases compile twice as fast with less optimisation. The heavy loops are all in the brute force.
target_compile_options(TestOpenMMDensity PRIVATE -Og)
find_sources(brute_force support/Brute*.cpp)
set_source_files_properties(${brute_force} PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
# Environment variables of the same names, without DEFAULT_, override these folders.
set_source_files_properties(support/Main.cpp PROPERTIES COMPILE_DEFINITIONS
    "DEFAULT_OPENMM_PLUGIN_DIR=\"${OpenMM_PLUGIN_DIR}\";DEFAULT_DENSITY_PLUGIN_DIR=\"${PROJECT_BINARY_DIR}/plugins\";DEFAULT_DENSITY_TEST_DATA=\"${CMAKE_CURRENT_SOURCE_DIR}/data\"")
get_property(plugins GLOBAL PROPERTY DENSITY_PLUGINS)
add_dependencies(TestOpenMMDensity ${plugins})

# One process for each platform and precision, because opening a GPU Context is slow.
# The label "full" is on the slow cases, two of the instruction sets, and precisions that PoCL would compile for minutes.
foreach(target Host Reference CPU_baseline CPU_avx2 CPU_avx512 OpenCL_single OpenCL_mixed OpenCL_double
               CUDA_single CUDA_mixed CUDA_double)
    if(target STREQUAL Host)
        set(cases Host.*)
        set(slow_cases Host.Full*)
    else()
        set(cases */${target})
        set(slow_cases *.Full*/${target})
    endif()
    add_test(NAME ${target} COMMAND TestOpenMMDensity --gtest_filter=${cases})
    add_test(NAME ${target}_full COMMAND TestOpenMMDensity --full --gtest_filter=${slow_cases})
    set_tests_properties(${target} ${target}_full PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 3600)
    set_tests_properties(${target}_full PROPERTIES LABELS full)
endforeach()
set_tests_properties(CPU_baseline CPU_avx512 OpenCL_single OpenCL_double PROPERTIES LABELS full)
# The longest starts first.
set_tests_properties(OpenCL_mixed PROPERTIES COST 1000)
