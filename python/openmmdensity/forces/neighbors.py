"""The Force that lists neighbors."""

from typing import Any

import numpy as np
import openmm
from numpy.typing import DTypeLike

from .._binary import swig
from ..core.inputs import Length, as_integer, as_length
from ..core.neighborlist import NeighborList, Origin, as_fields, from_arrays
from .selection import SelectionForce


class NeighborListForce(SelectionForce[swig.NeighborListForce]):
    """Lists each particle's neighbors on request. It adds no energy, and does no work unless it is asked.

    Parameters
    ----------
    cutoff : float
        In nm. It may exceed the box.
    periodic : bool, optional
        Whether distances wrap around the Context's box. By default they do if the System is periodic.
    """

    _native_type = swig.NeighborListForce

    def __init__(self, cutoff: Length, periodic: bool | None = None) -> None:
        self._hold(swig.NeighborListForce(as_length("cutoff", cutoff)), periodic)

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
        dtype: DTypeLike = np.float64,
        device: bool = False,
    ) -> NeighborList:
        """Lists every (i, j, shift) within the cutoff, at the Context's current positions.

        Parameters
        ----------
        context : openmm.Context
            One whose System has this Force.
        distances, vectors, shifts : bool
            Which arrays the list has besides offsets and indices. Shifts are relative to the positions that
            ``getState`` gives without ``enforcePeriodicBox``.
        dtype : float64 or float32
            Of distances and vectors.
        device : bool
            On CUDA, leaves the arrays on the GPU as DeviceArrays.

        Returns
        -------
        NeighborList
            A row for each particle, which ascends by j, then by shift.

        Raises
        ------
        OpenMMException
            If positions are not set or not finite, or the list cannot fit in memory.
        """
        native = self._native
        arrays = native.getNeighbors(context, as_fields(distances, vectors, shifts, dtype), bool(device))
        return self._as_list(context, arrays, native.getHalfInContext(context), device)

    def getNearest(
        self,
        context: openmm.Context,
        k: int,
        cutoff: Length | None = None,
        *,
        distances: bool = False,
        vectors: bool = False,
        shifts: bool = False,
        dtype: DTypeLike = np.float64,
        device: bool = False,
    ) -> NeighborList:
        """Lists each particle's k nearest sources at the Context's current positions, as ``Analyzer.nearest`` does.

        The Force's particles, sources, groups and periodicity apply. Its cutoff and its half flag do not.

        Parameters
        ----------
        context : openmm.Context
            One whose System has this Force.
        k : int
            The number of entries in a row, at least 1.
        cutoff : float, optional
            In nm. If given, only what is closer is listed.
        distances, vectors, shifts, dtype, device
            As for ``getNeighbors``.

        Returns
        -------
        NeighborList
            A row for each particle, which ascends by distance, then by j, then by shift.

        Raises
        ------
        OpenMMException
            If k < 1, and as ``getNeighbors`` does.
        """
        within = None if cutoff is None else as_length("cutoff", cutoff)
        fields = as_fields(distances, vectors, shifts, dtype)
        arrays = self._native.getNearest(context, as_integer("k", k), fields, within, bool(device))
        return self._as_list(context, arrays, False, device)

    def _as_list(self, context: openmm.Context, arrays: dict[str, Any], half: bool, device: bool) -> NeighborList:
        native = self._native
        particles = native.readParticlesInContext(context).get("particles")
        origin = Origin(native, context) if device else None
        return from_arrays(arrays, particles, context.getSystem().getNumParticles(), half, origin)
