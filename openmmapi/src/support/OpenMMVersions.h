#pragma once

// All that differs between the versions of OpenMM that the plugin builds against: 8.4, 8.5 and 8.6.

// From OpenMM 8.5 on, the minimizer is a kernel.
#if __has_include("openmm/common/CommonMinimizeKernel.h")
#define DENSITY_HAS_MINIMIZE_KERNEL
#endif
