"""Per-atom densities and neighbor lists for OpenMM. Importing the package registers its kernels."""

import importlib
from typing import TYPE_CHECKING

from ._binary import loadFailures, swig
from ._inputs import InputError
from .analyzer import Analyzer
from .device import DeviceArray
from .grid import Grid
from .measure import Measure
from .neighborlist import NeighborList, Triplets
from .packed import countPairs, countTriplets, indexToPair, indexToTriplet, pairToIndex, tripletToIndex
from .pairstatistics import HydrogenBonds, RadialDistribution, getDonorsAndAcceptors

if TYPE_CHECKING:
    from .analysis.analyzer import TrajectoryAnalyzer
    from .analysis.notebook import DensityAnalysis
    from .dielectric import (
        ApbsInput,
        Dielectric,
        DielectricMap,
        DielectricReporter,
        Electrostatics,
        MapAverage,
        PotentialMap,
    )
    from .files import FileFormatError, load
    from .forces import Averages, DensityForce, NeighborListForce, attach
    from .frameindex import FrameIndex, fingerprintPairs
    from .radii import getRadii
    from .reporters import (
        ContactReporter,
        DensityReporter,
        ElectrostaticsReporter,
        HydrogenBondReporter,
        NeighborListReporter,
        RdfReporter,
        SimilarityReporter,
    )
    from .trajectory import Trajectory
    from .validation import ValidationError, validate

# The modules of those names, quickest to import first. They need h5py, openmm.app or MDAnalysis, so each is imported
# only when a name is asked for that the earlier ones lack.
_LAZY = (
    "radii",
    "forces",
    "validation",
    "files",
    "frameindex",
    "dielectric",
    "reporters",
    "trajectory",
    "analysis.analyzer",
    "analysis.notebook",
)

__version__ = swig.version

__all__ = [
    "Analyzer",
    "ApbsInput",
    "Averages",
    "ContactReporter",
    "DensityAnalysis",
    "DensityForce",
    "DensityReporter",
    "DeviceArray",
    "Dielectric",
    "DielectricMap",
    "DielectricReporter",
    "Electrostatics",
    "ElectrostaticsReporter",
    "FileFormatError",
    "FrameIndex",
    "Grid",
    "HydrogenBondReporter",
    "HydrogenBonds",
    "InputError",
    "MapAverage",
    "Measure",
    "NeighborList",
    "NeighborListForce",
    "NeighborListReporter",
    "PotentialMap",
    "RadialDistribution",
    "RdfReporter",
    "SimilarityReporter",
    "Trajectory",
    "TrajectoryAnalyzer",
    "Triplets",
    "ValidationError",
    "attach",
    "countPairs",
    "countTriplets",
    "fingerprintPairs",
    "getDonorsAndAcceptors",
    "getRadii",
    "indexToPair",
    "indexToTriplet",
    "load",
    "loadFailures",
    "pairToIndex",
    "tripletToIndex",
    "validate",
]


def __getattr__(name: str) -> object:
    if name in _LAZY:
        return importlib.import_module(f".{name}", __name__)
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    modules = (importlib.import_module(f".{module}", __name__) for module in _LAZY)
    return globals().setdefault(name, next(getattr(module, name) for module in modules if hasattr(module, name)))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
