"""The Force that lists neighbors."""

import openmm

from .._binary import swig
from .._inputs import (
    Length,
    as_length,
)
from ..neighborlist import NeighborList, from_arrays
from .selection import SelectionForce


class NeighborListForce(SelectionForce[swig.NeighborListForce]):
    """Lists each particle's neighbors on request. It adds no energy, and does no work unless it is asked."""

    _native_type = swig.NeighborListForce

    def __init__(self, cutoff: Length, periodic: bool = False) -> None:
        self._hold(swig.NeighborListForce(as_length("cutoff", cutoff), bool(periodic)))

    def getCutoff(self) -> float:
        """The cutoff in nm."""
        return self._native.getCutoff()

    def setCutoff(self, cutoff: Length) -> None:
        """Sets the cutoff, which may exceed the box."""
        self._native.setCutoff(as_length("cutoff", cutoff))

    def getHalf(self) -> bool:
        """Whether each pair is listed once."""
        return self._native.getHalf()

    def setHalf(self, half: bool = True) -> None:
        """Sets whether to list each pair once. A pair that both of its atoms would list goes to the lower index."""
        self._native.setHalf(bool(half))

    def getNeighbors(
        self,
        context: openmm.Context,
        distances: bool = False,
        vectors: bool = False,
        shifts: bool = False,
        *,
        device: bool = False,
    ) -> NeighborList:
        """The list at the Context's current positions. With ``device=True``, on CUDA, it stays on the GPU."""
        native = self._native
        arrays = native.getNeighbors(context, (distances, vectors, shifts), bool(device))
        particles = native.readParticlesInContext(context).get("particles")
        return from_arrays(arrays, particles, context.getSystem().getNumParticles(), native.getHalfInContext(context))
