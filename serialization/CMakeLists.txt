target_sources(OpenMMDensity PRIVATE Proxies.cpp)
