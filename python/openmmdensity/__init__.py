"""Per-atom densities and neighbor lists for OpenMM. Importing the package registers its kernels."""

import importlib
from typing import TYPE_CHECKING, Any

from ._binary import loadFailures, swig
from ._inputs import InputError
from .analyzer import Analyzer
from .device import DeviceArray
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
from .grid import Grid
from .measure import Measure
from .neighborlist import NeighborList, Triplets
from .packed import countPairs, countTriplets, indexToPair, indexToTriplet, pairToIndex, tripletToIndex
from .radii import getRadii
from .reporters import DensityReporter, ElectrostaticsReporter, NeighborListReporter, SimilarityReporter
from .validation import ValidationError, validate

if TYPE_CHECKING:
    from .analysis.analyzer import TrajectoryAnalyzer
    from .analysis.notebook import DensityAnalysis
    from .trajectory import Trajectory

# These need MDAnalysis, which is slow to import.
_LAZY = {
    "DensityAnalysis": ".analysis.notebook",
    "Trajectory": ".trajectory",
    "TrajectoryAnalyzer": ".analysis.analyzer",
}

__version__ = swig.version

__all__ = [
    "Analyzer",
    "ApbsInput",
    "Averages",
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
    "InputError",
    "MapAverage",
    "Measure",
    "NeighborList",
    "NeighborListForce",
    "NeighborListReporter",
    "PotentialMap",
    "SimilarityReporter",
    "Trajectory",
    "TrajectoryAnalyzer",
    "Triplets",
    "ValidationError",
    "attach",
    "countPairs",
    "countTriplets",
    "fingerprintPairs",
    "getRadii",
    "indexToPair",
    "indexToTriplet",
    "load",
    "loadFailures",
    "pairToIndex",
    "tripletToIndex",
    "validate",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(_LAZY[name], __name__), name)
