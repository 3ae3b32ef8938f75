"""The Forces that users add to a System."""

from .density import Averages, DensityForce
from .neighbors import NeighborListForce

__all__ = ["Averages", "DensityForce", "NeighborListForce"]
