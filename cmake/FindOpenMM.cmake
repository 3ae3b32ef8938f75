# Finds OpenMM, which ships no CMake package of its own, and defines OpenMM::OpenMM and OpenMM_PLUGIN_DIR.
# It looks in OPENMM_DIR (a variable or the environment's), then beside the Python package, then in the usual places.

set(_openmm_hints ${OPENMM_DIR} $ENV{OPENMM_DIR})
find_package(Python QUIET COMPONENTS Interpreter)
if(Python_Interpreter_FOUND)
    execute_process(
        COMMAND "${Python_EXECUTABLE}" -c "import openmm.version as v; print(v.openmm_library_path)"
        OUTPUT_VARIABLE _openmm_python_libraries OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(_openmm_python_libraries)
        list(APPEND _openmm_hints "${_openmm_python_libraries}/..")
    endif()
endif()

find_path(OpenMM_INCLUDE_DIR OpenMM.h HINTS ${_openmm_hints} PATH_SUFFIXES include)
find_library(OpenMM_LIBRARY OpenMM HINTS ${_openmm_hints} PATH_SUFFIXES lib)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(OpenMM
    REQUIRED_VARS OpenMM_LIBRARY OpenMM_INCLUDE_DIR
    REASON_FAILURE_MESSAGE "Install OpenMM 8.4, 8.5 or 8.6 (pip install openmm), or set OPENMM_DIR to its prefix.")

if(OpenMM_FOUND AND NOT TARGET OpenMM::OpenMM)
    add_library(OpenMM::OpenMM SHARED IMPORTED)
    set_target_properties(OpenMM::OpenMM PROPERTIES
        IMPORTED_LOCATION "${OpenMM_LIBRARY}"
        INTERFACE_INCLUDE_DIRECTORIES "${OpenMM_INCLUDE_DIR};${OpenMM_INCLUDE_DIR}/openmm/reference")
endif()
get_filename_component(OpenMM_PLUGIN_DIR "${OpenMM_LIBRARY}/../plugins" ABSOLUTE)
