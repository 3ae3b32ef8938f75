# Installs the public headers, and what find_package(OpenMMDensity) reads.

include(CMakePackageConfigHelpers)
set(package_dir lib/cmake/OpenMMDensity)

install(DIRECTORY openmmapi/include/ DESTINATION include)
install(EXPORT OpenMMDensityTargets NAMESPACE OpenMMDensity:: DESTINATION ${package_dir})

get_filename_component(openmm_prefix "${OpenMM_LIBRARY}/../.." ABSOLUTE)
configure_package_config_file(cmake/OpenMMDensityConfig.cmake.in OpenMMDensityConfig.cmake
    INSTALL_DESTINATION ${package_dir} PATH_VARS DENSITY_PLUGIN_DIR)
write_basic_package_version_file(OpenMMDensityConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES
    cmake/FindOpenMM.cmake
    "${PROJECT_BINARY_DIR}/OpenMMDensityConfig.cmake"
    "${PROJECT_BINARY_DIR}/OpenMMDensityConfigVersion.cmake"
    DESTINATION ${package_dir})
