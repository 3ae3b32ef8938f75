add_library(OpenMMDensity SHARED
    src/Analyzer.cpp
    src/AnalyzerContext.cpp
    src/Bias.cpp
    src/DensityForce.cpp
    src/DensityForceImpl.cpp
    src/Expression.cpp
    src/Factory.cpp
    src/Fingerprint.cpp
    src/FrameIndex.cpp
    src/HostKernels.cpp
    src/Input.cpp
    src/Interrupt.cpp
    src/Jobs.cpp
    src/Lattice.cpp
    src/Measure.cpp
    src/NeighborList.cpp
    src/NeighborListForce.cpp
    src/NeighborPairs.cpp
    src/PackedIndex.cpp
    src/Queries.cpp
    src/Results.cpp
    src/SelectionForce.cpp
    src/Validation.cpp)
configure_density_target(OpenMMDensity)
target_include_directories(OpenMMDensity PUBLIC
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
    "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/formulas>"
    "$<INSTALL_INTERFACE:include>")
target_link_libraries(OpenMMDensity PUBLIC OpenMM::OpenMM)
install(TARGETS OpenMMDensity EXPORT OpenMMDensityTargets LIBRARY DESTINATION ${DENSITY_LIBRARY_DIR})
