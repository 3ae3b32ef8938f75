# How the project's libraries are compiled and where they go.

# With the bindings everything goes into the Python package. Without them it has OpenMM's layout.
if(DENSITY_BUILD_PYTHON)
    set(DENSITY_LIBRARY_DIR openmmdensity/_binary)
    set(DENSITY_PLUGIN_DIR openmmdensity/_binary)
else()
    set(DENSITY_LIBRARY_DIR lib)
    set(DENSITY_PLUGIN_DIR lib/plugins)
    # Python loads OpenMM first. A C++ program has to find it, perhaps under another prefix.
    set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

# Sets `result` to the files of these patterns in this folder and below. A new consumer thus needs no line of CMake.
function(find_sources result)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
    set(${result} ${files} PARENT_SCOPE)
endfunction()

# Sets the cache variable `result` to the folder of a library's own package, if the system or conda has one whose
# `header` defines `macro` as `least` or more. Without a macro any version will do.
function(find_own_header result header macro least)
    find_path(own_folder ${header} NO_CACHE)
    if(own_folder AND NOT ${result})
        file(STRINGS "${own_folder}/${header}" line REGEX "^#define ${macro} [0-9]+")
        string(REGEX MATCH "[0-9]+$" version "${line}")
        if(NOT macro OR version GREATER_EQUAL least)
            set(${result} "${own_folder}" CACHE PATH "The folder of ${header}" FORCE)
        endif()
    endif()
endfunction()

# Unless it is set already, sets the cache variable `result` to the folder that has `header`: `folder` within a Python
# package, which is how pip's builds get headers, or else one of the usual places. `remedy` says how to install it.
function(find_header result header package folder remedy)
    if(Python_EXECUTABLE AND NOT ${result})
        execute_process(
            COMMAND "${Python_EXECUTABLE}" -c
                "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0] + '/${folder}')"
            OUTPUT_VARIABLE hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    endif()
    find_path(${result} ${header} HINTS ${hint})
    if(NOT ${result})
        message(FATAL_ERROR "${header} was not found. Set ${result} to its folder, or install it: ${remedy}")
    endif()
endfunction()

function(configure_density_target target)
    target_compile_features(${target} PUBLIC cxx_std_17)
    # Fused multiply-adds would make platforms disagree about pairs at the cutoff.
    target_compile_options(${target} PRIVATE -Wall -Wextra -ffp-contract=off -fno-math-errno)
    target_include_directories(${target} PRIVATE
        "${PROJECT_SOURCE_DIR}/openmmapi/src" "${PROJECT_SOURCE_DIR}/openmmapi/measures" "${PROJECT_SOURCE_DIR}/platforms")
    set_target_properties(${target} PROPERTIES
        CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
endfunction()

# Parsing OpenMM's headers and the standard library's is most of the time that a source file takes to compile.
function(precompile_openmm target)
    target_precompile_headers(${target} PRIVATE
        <algorithm> <cmath> <functional> <future> <map> <memory> <numeric> <optional> <sstream> <unordered_map>
        <openmm/Context.h> <openmm/Platform.h> <openmm/internal/ContextImpl.h> ${ARGN})
endfunction()

# A library that gives one of OpenMM's platforms the kernels. DENSITY_PLUGINS, a global property, lists them.
function(add_density_plugin target)
    add_library(${target} SHARED ${ARGN})
    configure_density_target(${target})
    target_link_libraries(${target} PRIVATE OpenMMDensity DensityHost)
    set_target_properties(${target} PROPERTIES
        CXX_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/plugins")
    set_property(GLOBAL APPEND PROPERTY DENSITY_PLUGINS ${target})
    install(TARGETS ${target} LIBRARY DESTINATION ${DENSITY_PLUGIN_DIR})
endfunction()

# Lets a plugin take symbols from OpenMM's own plugin for the platform, which is loaded before it but need not be
# installed where it is built. An empty library of the same name records the dependency.
function(link_openmm_plugin target platform)
    file(CONFIGURE OUTPUT Empty.cpp CONTENT "")
    add_library(StandIn${platform} SHARED "${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp")
    set_target_properties(StandIn${platform} PROPERTIES OUTPUT_NAME OpenMM${platform})
    add_dependencies(${target} StandIn${platform})
    target_link_libraries(${target} PRIVATE
        -Wl,--push-state,--no-as-needed "$<TARGET_FILE:StandIn${platform}>" -Wl,--pop-state)
endfunction()
