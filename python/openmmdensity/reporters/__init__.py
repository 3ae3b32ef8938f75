"""Reporters that write a running simulation's results to files."""

from .electrostatics import ElectrostaticsReporter
from .frames import DensityReporter, NeighborListReporter, SimilarityReporter

__all__ = ["DensityReporter", "ElectrostaticsReporter", "NeighborListReporter", "SimilarityReporter"]
