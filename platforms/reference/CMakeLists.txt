find_sources(sources *.cpp)
add_density_plugin(OpenMMDensityReference ${sources})
precompile_openmm(OpenMMDensityReference)
