find_sources(sources *.cpp)
add_library(OpenMMDensity SHARED ${sources})
configure_density_target(OpenMMDensity)
precompile_openmm(OpenMMDensity)
target_include_directories(OpenMMDensity PUBLIC
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
    "$<INSTALL_INTERFACE:include>")
find_own_header(DENSITY_POCKETFFT_DIR pocketfft_hdronly.h "" 0)
find_header(DENSITY_POCKETFFT_DIR pocketfft.hpp pythran pythonic/numpy/fft "pip install pythran, or conda install pythran")
target_include_directories(OpenMMDensity SYSTEM PRIVATE "${DENSITY_POCKETFFT_DIR}")
target_link_libraries(OpenMMDensity PUBLIC OpenMM::OpenMM)
install(TARGETS OpenMMDensity EXPORT OpenMMDensityTargets LIBRARY DESTINATION ${DENSITY_LIBRARY_DIR})
