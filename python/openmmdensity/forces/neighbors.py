"""The Force that lists neighbors."""

from typing import Any

import numpy as np
import openmm
from numpy.typing import ArrayLike, DTypeLike

from .._binary import swig
from ..core.inputs import Floats, Indices, InputError, Length, Lengths, as_integer, as_length
from ..core.lists import _as_cutoffs
from ..core.neighborlist import NeighborList, Origin, as_fields, from_arrays
from .selection import SelectionForce


class NeighborListForce(SelectionForce[swig.NeighborListForce]):
    """Lists each particle's neighbors on request. It adds no energy, and does no work unless it is asked.

    Parameters
    ----------
    cutoff : float, or array of shape (T, T)
        In nm. It may exceed the box. With ``types`` it is a table, as for ``Analyzer.neighbors``.
    periodic : bool, optional
        Whether distances wrap around the Context's box. By default they do if the System is periodic.
    types : array_like of int, shape (N,), optional
        A type for every particle of the System, counted from 0.
    """

    _native_type = swig.NeighborListForce

    def __init__(self, cutoff: Lengths, periodic: bool | None = None, *, types: ArrayLike | None = None) -> None:
        self._hold(swig.NeighborListForce(1.0), periodic)
        self.setCutoff(cutoff, types)

    def getCutoff(self) -> float | Floats:
        """The cutoff in nm, or the table of cutoffs by type."""
        cutoff: float | Floats = self._native.readCutoffs().get("cutoffs", self._native.getCutoff())
        return cutoff

    def getTypes(self) -> Indices | None:
        """The type of every particle of the System, or None if there is one cutoff for all."""
        return self._native.readCutoffs().get("types")

    def setCutoff(self, cutoff: Lengths, types: ArrayLike | None = None) -> None:
        """Sets one cutoff for all pairs, or a table of cutoffs with every particle's type. They may exceed the box."""
        if cutoff is None:
            raise InputError("cutoff must be a number, got None")
        self._native.takeCutoffs(_as_cutoffs(cutoff, types))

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
