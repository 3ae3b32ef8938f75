package:
  name: openmm-density
  version: "0.1.0"

source:
  path: ..

build:
  number: 0
  script: CMAKE_GENERATOR=Ninja python -m pip install --no-deps --no-build-isolation --verbose .
  python:
    entry_points:
      - openmm-density = openmmdensity.cli:program
  dynamic_linking:
    # OpenMM loads these from lib/plugins before the package loads its own.
    missing_dso_allowlist:
      - libOpenMMCPU.so
      - libOpenMMCUDA.so
      - libOpenMMOpenCL.so

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.21
    - ninja
    - swig >=4.4,<4.6
  host:
    - python
    - pip
    - scikit-build-core >=1.1
    - openmm ${{ openmm }}.*
    - dlpack >=1,<2
    - xsimd >=13,<15
    # For its copy of pocketfft.
    - pythran >=0.17,<0.20
    # Headers only. The CUDA plugin then fits whichever CUDA the user's OpenMM has.
    - cuda-cudart-dev_${{ target_platform }}
    - cuda-crt-dev_${{ target_platform }}
  run:
    - python
    - openmm ${{ openmm }}.*
    - numpy
    - scipy
    - h5py
    - mdanalysis >=2.10,<2.12
    - gemmi >=0.7
    - gsd >=3.4
    - matplotlib-base
    - tqdm
    - griddataformats >=1.1
    - mrcfile
  ignore_run_exports:
    by_name:
      - cuda-cudart
      - cuda-version

tests:
  - package_contents:
      site_packages:
        - openmmdensity/_binary/libOpenMMDensityCUDA.so
  - script:
      - openmm-density info
      - python examples/buried_residues.py --steps 20 --interval 10
    files:
      source:
        - examples/buried_residues.py

about:
  summary: Per-atom densities and neighbor lists for OpenMM, in running simulations and saved trajectories
  license: MIT
  license_file: LICENSE
