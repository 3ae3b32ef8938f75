add_density_plugin(OpenMMDensityReference
    ReferenceDensity.cpp
    ReferenceNeighbors.cpp
    ReferencePacked.cpp
    ReferencePlugin.cpp
    ReferenceSearch.cpp)
