"""Per-atom densities and neighbor lists for OpenMM. Importing the package registers its kernels."""

from ._binary import loadFailures, swig
from ._inputs import InputError
from .analyzer import Analyzer
from .device import DeviceArray
from .dielectric import ApbsInput, Dielectric, DielectricMap, DielectricReporter, MapAverage
from .files import FileFormatError, load
from .forces import Averages, DensityForce, NeighborListForce
from .frameindex import FrameIndex, fingerprintPairs
from .grid import Grid
from .measure import Measure
from .neighborlist import NeighborList, Triplets
from .packed import countPairs, countTriplets, indexToPair, indexToTriplet, pairToIndex, tripletToIndex
from .radii import getRadii
from .reporters import DensityReporter, NeighborListReporter, SimilarityReporter

__version__ = swig.version

__all__ = [
    "Analyzer",
    "ApbsInput",
    "Averages",
    "DensityForce",
    "DensityReporter",
    "DeviceArray",
    "Dielectric",
    "DielectricMap",
    "DielectricReporter",
    "FileFormatError",
    "FrameIndex",
    "Grid",
    "InputError",
    "MapAverage",
    "Measure",
    "NeighborList",
    "NeighborListForce",
    "NeighborListReporter",
    "SimilarityReporter",
    "Triplets",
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
]
