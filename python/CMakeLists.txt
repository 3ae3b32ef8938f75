find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
# The wrapper must share SWIG's runtime with OpenMM's, which 4.4 and 4.5 do.
find_package(SWIG 4.4...<4.6 REQUIRED COMPONENTS python)

execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import openmm.version as v; print(v.short_version)"
    OUTPUT_VARIABLE openmm_version OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
# The package reads this before it loads any library, which might crash beside another OpenMM.
file(CONFIGURE OUTPUT built-with.json CONTENT [[{"OpenMM": "@openmm_version@", "SWIG": "@SWIG_VERSION@"}]])

set(bindings "${CMAKE_CURRENT_SOURCE_DIR}/bindings")
find_sources(interfaces bindings/*.i)
find_sources(sources bindings/*.cpp)
add_custom_command(
    OUTPUT swig_wrap.cpp swig.py
    COMMAND "${SWIG_EXECUTABLE}" -c++ -python -o swig_wrap.cpp -outdir . "${bindings}/swig.i"
    DEPENDS ${interfaces}
    VERBATIM)
set_source_files_properties(swig_wrap.cpp PROPERTIES COMPILE_OPTIONS "-w;-O1")

Python_add_library(_swig MODULE WITH_SOABI
    "${CMAKE_CURRENT_BINARY_DIR}/swig_wrap.cpp" ${sources})
configure_density_target(_swig)
target_include_directories(_swig PRIVATE bindings)
find_own_header(DENSITY_DLPACK_DIR dlpack/dlpack.h DLPACK_MAJOR_VERSION 1)
find_header(DENSITY_DLPACK_DIR dlpack/dlpack.h tvm_ffi include "pip install apache-tvm-ffi, or conda install dlpack")
target_include_directories(_swig SYSTEM PRIVATE "${DENSITY_DLPACK_DIR}")
target_compile_definitions(_swig PRIVATE "DENSITY_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(_swig PRIVATE OpenMMDensity)

install(TARGETS _swig LIBRARY DESTINATION ${DENSITY_LIBRARY_DIR})
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/swig.py" "${CMAKE_CURRENT_BINARY_DIR}/built-with.json"
    DESTINATION ${DENSITY_LIBRARY_DIR})
