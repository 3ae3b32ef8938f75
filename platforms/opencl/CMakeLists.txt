add_gpu_plugin(OpenCL)
