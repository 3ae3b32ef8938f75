add_gpu_plugin(OpenCL
    SOURCES OpenCLPlugin.cpp
    KERNELS kernels/copy.cc kernels/sortChunk.cc kernels/team.cc)
