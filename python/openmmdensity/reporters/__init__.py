"""Reporters that write a running simulation's results to files."""

from .frames import DensityReporter, NeighborListReporter, SimilarityReporter

__all__ = ["DensityReporter", "NeighborListReporter", "SimilarityReporter"]
