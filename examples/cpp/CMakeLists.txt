cmake_minimum_required(VERSION 3.21)
project(Crystal LANGUAGES CXX)

find_package(OpenMMDensity 0.1 REQUIRED)

add_executable(crystal crystal.cpp)
target_link_libraries(crystal PRIVATE OpenMMDensity::OpenMMDensity)
target_compile_definitions(crystal PRIVATE
    "OPENMM_PLUGINS=\"${OpenMM_PLUGIN_DIR}\"" "DENSITY_PLUGINS=\"${OpenMMDensity_PLUGIN_DIR}\"")
