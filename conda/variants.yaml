# One package for each minor version of OpenMM, whose binary interface changes with it.
openmm: ["8.4", "8.5", "8.6"]
python: ["3.12"]
cxx_compiler: [gxx]
cxx_compiler_version: ["14"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
