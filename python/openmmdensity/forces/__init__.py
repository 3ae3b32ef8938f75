"""The Forces that users add to a System."""

from .attach import attach
from .density import Averages, DensityForce
from .neighbors import NeighborListForce

__all__ = ["Averages", "DensityForce", "NeighborListForce", "attach"]
