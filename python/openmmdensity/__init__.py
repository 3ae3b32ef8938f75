"""Per-atom densities and neighbor lists for OpenMM. Importing the package registers its kernels."""

import importlib
from typing import TYPE_CHECKING

from ._binary import loadFailures as loadFailures, swig

if TYPE_CHECKING:
    from .analyses import load as load
    from .analyses._methods import TrajectoryAnalyzer as TrajectoryAnalyzer
    from .analyses._notebook import DensityAnalysis as DensityAnalysis
    from .analyses._solvent import SolventMapReporter as SolventMapReporter
    from .analyses.contacts import ContactReporter as ContactReporter
    from .analyses.density import DensityReporter as DensityReporter
    from .analyses.dielectric import DielectricReporter as DielectricReporter
    from .analyses.field import ElectrostaticsReporter as ElectrostaticsReporter
    from .analyses.hbonds import HydrogenBondReporter as HydrogenBondReporter
    from .analyses.neighbors import NeighborListReporter as NeighborListReporter
    from .analyses.rdf import RdfReporter as RdfReporter
    from .analyses.similar import SimilarityReporter as SimilarityReporter
    from .core.analyzer import Analyzer as Analyzer
    from .core.device import DeviceArray as DeviceArray
    from .core.grid import Grid as Grid
    from .core.inputs import InputError as InputError
    from .core.measure import Measure as Measure
    from .core.neighborlist import NeighborList as NeighborList, Triplets as Triplets
    from .core.packed import (
        countPairs as countPairs,
        countTriplets as countTriplets,
        indexToPair as indexToPair,
        indexToTriplet as indexToTriplet,
        pairToIndex as pairToIndex,
        tripletToIndex as tripletToIndex,
    )
    from .core.statistics import HydrogenBonds as HydrogenBonds, RadialDistribution as RadialDistribution
    from .electrostatics.apbs import ApbsInput as ApbsInput
    from .electrostatics.average import MapAverage as MapAverage
    from .electrostatics.dielectric import Dielectric as Dielectric
    from .electrostatics.maps import DielectricMap as DielectricMap, PotentialMap as PotentialMap
    from .electrostatics.solver import Electrostatics as Electrostatics
    from .files import FileFormatError as FileFormatError
    from .files.frameindex import FrameIndex as FrameIndex, fingerprintPairs as fingerprintPairs
    from .forces import (
        Averages as Averages,
        DensityForce as DensityForce,
        NeighborListForce as NeighborListForce,
        attach as attach,
    )
    from .forces.validation import ValidationError as ValidationError, validate as validate
    from .trajectory.donors import getDonorsAndAcceptors as getDonorsAndAcceptors
    from .trajectory.radii import getRadii as getRadii
    from .trajectory.trajectory import Trajectory as Trajectory

# Each module with its public names. Some need h5py or MDAnalysis, so a module is imported when its first name is used.
_NAMES = {
    "core.analyzer": "Analyzer",
    "core.device": "DeviceArray",
    "core.grid": "Grid",
    "core.inputs": "InputError",
    "core.measure": "Measure",
    "core.neighborlist": "NeighborList Triplets",
    "core.packed": "countPairs countTriplets indexToPair indexToTriplet pairToIndex tripletToIndex",
    "core.statistics": "HydrogenBonds RadialDistribution",
    "forces": "Averages DensityForce NeighborListForce attach",
    "forces.validation": "ValidationError validate",
    "trajectory.donors": "getDonorsAndAcceptors",
    "trajectory.radii": "getRadii",
    "trajectory.trajectory": "Trajectory",
    "files": "FileFormatError",
    "files.frameindex": "FrameIndex fingerprintPairs",
    "electrostatics.apbs": "ApbsInput",
    "electrostatics.average": "MapAverage",
    "electrostatics.dielectric": "Dielectric",
    "electrostatics.maps": "DielectricMap PotentialMap",
    "electrostatics.solver": "Electrostatics",
    "analyses": "load",
    "analyses._methods": "TrajectoryAnalyzer",
    "analyses._notebook": "DensityAnalysis",
    "analyses._solvent": "SolventMapReporter",
    "analyses.contacts": "ContactReporter",
    "analyses.density": "DensityReporter",
    "analyses.dielectric": "DielectricReporter",
    "analyses.field": "ElectrostaticsReporter",
    "analyses.hbonds": "HydrogenBondReporter",
    "analyses.neighbors": "NeighborListReporter",
    "analyses.rdf": "RdfReporter",
    "analyses.similar": "SimilarityReporter",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}

__version__ = swig.version
__all__ = ["loadFailures"]
__all__ += sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return globals().setdefault(name, getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
