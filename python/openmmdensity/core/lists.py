"""The Analyzer's methods that give pairs: neighbor lists, the k nearest, and distances."""

import functools
from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._binary import swig
from .device import DeviceArray, take
from .inputs import (
    Frames,
    InputError,
    Lengths,
    Periodic,
    as_indices,
    as_integer,
    as_lengths,
    as_range,
    as_selection,
)
from .neighborlist import NeighborList, Origin, as_fields, from_arrays, from_stack

#: A stack is listed in parts of about this many atoms, since the scratch memory of a call grows with them.
_ATOMS_PER_CALL = 1 << 21

_Stack: TypeAlias = np.ndarray[tuple[int, int, int], np.dtype[Any]]


class _DistanceKeywords(TypedDict, total=False):
    box: Lengths | None
    periodic: Periodic
    particles: ArrayLike | None
    sources: ArrayLike | None
    start: int
    count: int | None
    dtype: DTypeLike
    firstFrame: int


class _Keywords(TypedDict, total=False):
    """The keywords of ``neighbors`` and ``nearest``, for their overloads."""

    box: Lengths | None
    periodic: Periodic
    systems: ArrayLike | None
    types: ArrayLike | None
    particles: ArrayLike | None
    sources: ArrayLike | None
    groups: ArrayLike | None
    half: bool
    distances: bool
    vectors: bool
    shifts: bool
    dtype: DTypeLike
    device: bool
    firstFrame: int


def _as_cutoffs(cutoff: Lengths | None, types: ArrayLike | None) -> dict[str, Any]:
    """One cutoff, or a table of them with each atom's type."""
    if types is None and (cutoff is None or isinstance(cutoff, float)):
        return {"cutoff": cutoff}
    if cutoff is None:
        raise InputError("types needs a table of cutoffs, of shape (T, T) for T types, got no cutoff")
    table = as_lengths("cutoff", cutoff)
    if types is None:
        if table.ndim:
            raise InputError(f"cutoff must be a single number, got shape {table.shape}; a table of cutoffs needs types")
        return {"cutoff": float(table)}
    if table.ndim != 2 or table.shape[0] != table.shape[1] or not table.size:
        raise InputError(f"types needs a table of cutoffs, of shape (T, T) for T types, got shape {table.shape}")
    return {"cutoffs": table, "types": as_indices("types", types)}


def list_stack(
    analyzer: "ListMethods", frames: Frames, cutoff: Lengths, atoms: dict[str, Any], **flags: bool
) -> dict[str, Any]:
    """The lists of a stack as whole arrays, in which "frameOffsets" tell where each frame's entries start."""
    fields = as_fields(flags["distances"], flags["vectors"], flags["shifts"], np.float64)
    selection = as_selection(**{name: array for name, array in atoms.items() if name != "types"})
    options = selection | fields | _as_cutoffs(cutoff, atoms.get("types")) | {"half": flags["half"]}
    return analyzer._native.neighbors(frames.native(), options, False)


class ListMethods:
    """The part of ``Analyzer`` that gives pairs."""

    _native: swig.Analyzer

    @functools.cached_property
    def _origin(self) -> Origin:
        return Origin(self._native)

    @overload
    def neighbors(  # type: ignore[overload-overlap, unused-ignore]
        self, positions: _Stack, cutoff: Lengths, **keywords: Unpack[_Keywords]
    ) -> list[NeighborList]: ...

    @overload
    def neighbors(self, positions: Lengths, cutoff: Lengths, **keywords: Unpack[_Keywords]) -> NeighborList: ...

    def neighbors(
        self,
        positions: Lengths,
        cutoff: Lengths,
        *,
        box: Lengths | None = None,
        periodic: Periodic = True,
        systems: ArrayLike | None = None,
        types: ArrayLike | None = None,
        particles: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        half: bool = False,
        distances: bool = False,
        vectors: bool = False,
        shifts: bool = False,
        dtype: DTypeLike = np.float64,
        device: bool = False,
        firstFrame: int = 0,
    ) -> NeighborList | list[NeighborList]:
        """Lists every (i, j, shift) that is closer than the cutoff. A row ascends by j, then by shift.

        Parameters
        ----------
        positions : array of shape (N, 3), or (F, N, 3) for a stack of frames
            In nm. Two columns are points in a plane. Any array may be a tensor of PyTorch, CuPy or JAX; on CUDA,
            positions and boxes that are on the GPU are read there.
        cutoff : float, or array of shape (T, T)
            In nm. It may exceed the box. With ``types`` it is a table: ``cutoff[a, b]`` holds for a particle of type
            a and a source of type b, and zero lists no such pair.
        box : array of shape (3, 3), or (S, 3, 3) with one for each system or frame, optional
            The vectors as rows, in nm. Without a box nothing is periodic.
        periodic : bool, or flags of shape (3,) or (S, 3)
            Which box vectors are periodic. The others are ignored, and may be zero.
        systems : integers of shape (S + 1,), optional
            Makes the positions a ragged batch: system s is atoms ``systems[s]:systems[s + 1]``. No pair joins two.
        types : integers of shape (N,), optional
            The type of each atom, from 0 to T - 1.
        particles : atom indices, optional
            The atoms that get a row, in this order. By default all.
        sources : atom indices, optional
            The atoms that can be listed. By default the particles.
        groups : integers of shape (N,), optional
            Pairs within one group are left out.
        half : bool
            Lists each pair once, in the row of the lower index. A table of cutoffs must then be symmetric.
        distances, vectors, shifts : bool
            Which arrays the list has besides offsets and indices.
        dtype : float64 or float32
            Of distances and vectors. Pairs are chosen in double precision, and float32 values are those rounded.
        device : bool
            On CUDA, leaves the arrays on the GPU as DeviceArrays.
        firstFrame : int
            The number that error messages give the first frame.

        Returns
        -------
        NeighborList, or a list of them for a stack
            A ragged batch gives one, whose indices count through all the positions. The lists of a stack are views of
            shared arrays, so that keeping one keeps the memory of up to two million rows.

        Raises
        ------
        OpenMMException
            For a bad argument or coordinate, naming its system or frame and its atom, and for a list that cannot fit
            in memory.
        """
        if cutoff is None:
            raise InputError("cutoff must be a number, got None; nearest() needs no cutoff")
        frames = Frames(positions, box, periodic, firstFrame, systems, gpu_boxes=True)
        options = as_selection(particles, sources, groups) | _as_cutoffs(cutoff, types) | {"half": half}
        options |= as_fields(distances, vectors, shifts, dtype)
        return self._make_lists(self._native.neighbors, frames, options, bool(device))

    @overload
    def nearest(  # type: ignore[overload-overlap, unused-ignore]
        self, positions: _Stack, k: int, cutoff: Lengths | None = None, **keywords: Unpack[_Keywords]
    ) -> list[NeighborList]: ...

    @overload
    def nearest(
        self, positions: Lengths, k: int, cutoff: Lengths | None = None, **keywords: Unpack[_Keywords]
    ) -> NeighborList: ...

    def nearest(
        self,
        positions: Lengths,
        k: int,
        cutoff: Lengths | None = None,
        *,
        box: Lengths | None = None,
        periodic: Periodic = True,
        systems: ArrayLike | None = None,
        types: ArrayLike | None = None,
        particles: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        half: bool = False,
        distances: bool = False,
        vectors: bool = False,
        shifts: bool = False,
        dtype: DTypeLike = np.float64,
        device: bool = False,
        firstFrame: int = 0,
    ) -> NeighborList | list[NeighborList]:
        """Lists each particle's k nearest sources. A row ascends by distance, then by j, then by shift.

        Periodic images count as neighbors, a particle's own among them. A row is short only if there are too few. The
        rows are exact, and the same on every platform.

        Parameters
        ----------
        positions : array of shape (N, 3), or (F, N, 3) for a stack of frames
            In nm.
        k : int
            The number of entries in a row, at least 1.
        cutoff : float, or array of shape (T, T) with ``types``, optional
            In nm. If given, only what is closer is listed.
        box, periodic, systems, types, particles, sources, groups, distances, vectors, shifts, dtype, device, firstFrame
            As for ``neighbors``.
        half : bool
            Must be false: that j is among the nearest of i does not make i one of j's.

        Returns
        -------
        NeighborList, or a list of them for a stack
            ``padded(k)`` gives its indices as an array of shape (P, k).

        Raises
        ------
        OpenMMException
            If k < 1, and as ``neighbors`` does.
        """
        frames = Frames(positions, box, periodic, firstFrame, systems, gpu_boxes=True)
        options = as_selection(particles, sources, groups) | _as_cutoffs(cutoff, types) | {"half": half}
        options |= as_fields(distances, vectors, shifts, dtype)
        count = as_integer("k", k)
        return self._make_lists(
            lambda part, *rest: self._native.nearest(part, count, *rest), frames, options, bool(device)
        )

    def _make_lists(
        self,
        query: Callable[..., dict[str, Any]],
        frames: Frames,
        options: dict[str, Any],
        device: bool,
    ) -> NeighborList | list[NeighborList]:
        particles, half, arguments = options["particles"], bool(options["half"]), (options, device)
        facts = None if particles is None else particles.copy(), frames.numAtoms, half, self._origin if device else None
        if not frames.isStack:
            return from_arrays(query(frames.native(), *arguments), *facts)
        size = max(_ATOMS_PER_CALL // max(frames.numAtoms, 1), 1)
        parts = (
            [slice(first, first + size) for first in range(0, frames.count, size)] if frames.count > size else [None]
        )
        return [found for part in parts for found in from_stack(query(frames.native(part), *arguments), *facts)]

    @overload
    def distances(
        self, positions: Lengths, *, device: Literal[False] = False, **keywords: Unpack[_DistanceKeywords]
    ) -> NDArray[np.floating]: ...

    @overload
    def distances(
        self, positions: Lengths, *, device: bool, **keywords: Unpack[_DistanceKeywords]
    ) -> NDArray[np.floating] | DeviceArray: ...

    def distances(
        self,
        positions: Lengths,
        *,
        box: Lengths | None = None,
        periodic: Periodic = True,
        particles: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        start: int = 0,
        count: int | None = None,
        dtype: DTypeLike = np.float64,
        device: bool = False,
        firstFrame: int = 0,
    ) -> NDArray[np.floating] | DeviceArray:
        """The nearest-image distances of one frame, in nm: within one set of atoms, or between two.

        Parameters
        ----------
        positions : array of shape (N, 3)
            In nm.
        box, periodic, device, firstFrame
            As for ``neighbors``.
        particles : atom indices, optional
            The first set, in this order. By default all atoms.
        sources : atom indices, optional
            The second set, in this order. It may overlap the first.
        start, count : int, optional
            A range of the flattened result, for one that is too large to hold at once.
        dtype : float64 or float32
            The type of the result.

        Returns
        -------
        array
            Without ``sources``, the P (P - 1) / 2 distances between the particles, in the order of SciPy's ``pdist``.
            With them, the rectangle of shape (P, S), like SciPy's ``cdist``. A range has shape (count,).

        Raises
        ------
        OpenMMException
            For a stack, an index or a range that is out of bounds, a bad coordinate, or a result that cannot fit in
            memory.
        """
        frames = Frames(positions, box, periodic, firstFrame)
        if frames.isStack:
            raise InputError(f"positions must be a single frame, shape (N, 3), got shape {np.shape(positions)}")
        sets = as_indices("particles", particles), as_indices("sources", sources)
        arrays = self._native.distances(frames.native(), *sets, as_range(start, count, dtype), bool(device))
        distances: NDArray[np.floating] | DeviceArray = take(arrays, "distances")
        return distances
