"""Reporters that write a running simulation's results to files."""

from .electrostatics import ElectrostaticsReporter
from .frames import DensityReporter, NeighborListReporter, SimilarityReporter
from .statistics import ContactReporter, HydrogenBondReporter, RdfReporter

__all__ = [
    "ContactReporter",
    "DensityReporter",
    "ElectrostaticsReporter",
    "HydrogenBondReporter",
    "NeighborListReporter",
    "RdfReporter",
    "SimilarityReporter",
]
