"""A neighbor list, and the forms that people use it in."""

import functools
import itertools
import weakref
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._binary import swig
from .device import DeviceArray
from .inputs import Floats, Indices, InputError, as_integer, as_integers, as_numbers, float_size

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ARRAYS = ("offsets", "indices", "distances", "vectors", "shifts")


class Triplets(NamedTuple):
    """Every pair of neighbors around each centre."""

    #: Atom indices j, i, k with the centre i in the middle, shape (T, 3).
    atoms: Indices
    #: The angle at i in radians, shape (T,). It is 0 if j or k coincides with i.
    angles: Floats


@functools.cache
def _spare_analyzer(device: int) -> swig.Analyzer:
    return swig.Analyzer("CUDA", {"DeviceIndex": str(device)})


class Origin:
    """What made a list on a GPU: a native Analyzer, or a native Force and its Context. It keeps neither alive."""

    __slots__ = ("_references",)

    def __init__(self, *makers: object) -> None:
        self._references = tuple(map(weakref.ref, makers))

    def run(self, method: str, device: int, *arguments: object) -> DeviceArray:
        """Makes one of the forms that models take where the list was made, or if that is gone, on the same GPU."""
        makers = [reference() for reference in self._references]
        if not makers or None in makers:
            makers = [_spare_analyzer(device)]
        return DeviceArray(getattr(makers[0], method)(*makers[1:], *arguments, True)[method])


def _on_host(array: NDArray[Any] | DeviceArray) -> NDArray[Any]:
    return array.numpy() if isinstance(array, DeviceArray) else array


class NeighborList:
    """Entries (i, j, shift) in CSR form: a row for each particle i, which lists its neighbors j and their images.

    Within a cutoff, a row ascends by j, then by shift. A row of the nearest ascends by distance, then j, then shift.
    With ``device=True`` the arrays are DeviceArrays, and ``toHost`` gives a list of NumPy arrays.

    Parameters
    ----------
    offsets : int64 array of shape (P + 1,)
    indices : int32 array of shape (M,)
    distances : array of shape (M,), optional
    vectors, shifts : arrays of shape (M, 3), optional
    particles : int32 array of shape (P,), optional
    numAtoms : int, optional
    half : bool
        Each becomes the attribute of its name. By default row k is that of atom k, and there are P atoms.
    """

    _origin = Origin()

    def __init__(
        self,
        offsets: NDArray[np.int64],
        indices: Indices,
        distances: NDArray[np.floating[Any]] | None = None,
        vectors: NDArray[np.floating[Any]] | None = None,
        shifts: Indices | None = None,
        particles: Indices | None = None,
        numAtoms: int | None = None,
        half: bool = False,
    ) -> None:
        #: Row k, that of the k-th particle, is entries ``offsets[k]:offsets[k + 1]``.
        self.offsets = offsets
        #: The atom index j of each entry.
        self.indices = indices
        #: In nm; None unless asked for, as are vectors and shifts.
        self.distances = distances
        #: x_j + shift @ box - x_i, in nm.
        self.vectors = vectors
        #: Whole box vectors, relative to the coordinates as given.
        self.shifts = shifts
        #: The number of atoms that the indices refer to.
        self.numAtoms = len(offsets) - 1 if numAtoms is None else numAtoms
        #: Whether each pair is listed only once.
        self.half = half
        self._particles = particles

    @property
    def particles(self) -> Indices:
        """The atom index i of each row."""
        return np.arange(len(self.offsets) - 1, dtype=np.int32) if self._particles is None else self._particles

    def __len__(self) -> int:
        """The number of entries."""
        return len(self.indices)

    def __repr__(self) -> str:
        return f"<NeighborList of {len(self)} entries in {len(self.offsets) - 1} rows>"

    def toHost(self) -> "NeighborList":
        """This list with NumPy arrays."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        copies = {name: array.numpy() for name, array in arrays.items() if isinstance(array, DeviceArray)}
        return from_arrays(arrays | copies, self._particles, self.numAtoms, self.half)

    def counts(self) -> NDArray[np.int64]:
        """The number of entries in each row, shape (P,), on the host. Of a list on a GPU it downloads the offsets."""
        return np.diff(_on_host(self.offsets))

    def pairs(self) -> Indices:
        """The atom indices (i, j) of each entry, shape (M, 2), on the host. It downloads offsets and indices."""
        return np.column_stack((np.repeat(self.particles, self.counts()), _on_host(self.indices)))

    def edgeIndex(self) -> NDArray[np.int64] | DeviceArray:
        """The entries as graph networks take them.

        Returns
        -------
        int64 array of shape (2, M)
            Each entry's particle i, and below it its neighbor j. Of a list on a GPU it is made there, and stays there.
        """
        if isinstance(self.indices, DeviceArray):
            return self._make_on_device("edgeIndex")
        edges = np.empty((2, len(self)), np.int64)
        edges[0], edges[1] = np.repeat(self.particles, self.counts()), self.indices
        return edges

    def padded(self, width: int | None = None) -> Indices | DeviceArray:
        """The rows as a rectangle.

        Parameters
        ----------
        width : int, optional
            The number of columns. By default the length of the longest row.

        Returns
        -------
        int32 array of shape (P, width)
            Each row's neighbors j in their order, then -1. Of a list on a GPU it is made there, and stays there.

        Raises
        ------
        OpenMMException
            If a row is longer than ``width``. The message gives the width that is needed.
        """
        width = None if width is None else as_integer("width", width, 64)
        if isinstance(self.indices, DeviceArray):
            return self._make_on_device("padded", width)
        counts = self.counts()
        needed = int(counts.max(initial=0))
        if width is not None and width < needed:
            raise InputError(f"width must be at least {needed}, the length of the longest row, got {width}")
        rows = np.full((len(counts), needed if width is None else width), -1, np.int32)
        rows[:, :needed][np.arange(needed) < counts[:, None]] = self.indices
        return rows

    def _make_on_device(self, method: str, *arguments: object) -> DeviceArray:
        offsets, indices = self.offsets, self.indices
        if not (isinstance(offsets, DeviceArray) and isinstance(indices, DeviceArray)):
            raise InputError("a list's offsets and indices must both be on the host, or both on the GPU")
        particles = None if self._particles is None else as_integers("particles", self._particles, np.int32)
        native = {"offsets": offsets._capsule, "indices": indices._capsule, "particles": particles}
        return self._origin.run(method, indices.device, native, *arguments)

    def toSparse(self) -> "csr_array":
        """A SciPy matrix of rows by atoms: the distances if the list has them, otherwise the number of images.

        Of several images of one atom it holds the nearest. A distance of zero is stored explicitly.
        """
        from scipy.sparse import csr_array

        offsets, indices = _on_host(self.offsets), _on_host(self.indices)
        distances = None if self.distances is None else _on_host(self.distances)
        starts_row = np.zeros(len(indices) + 1, dtype=bool)
        starts_row[offsets] = True
        if np.any((np.diff(indices) < 0) & ~starts_row[1:-1]):  # rows of the nearest
            order = np.lexsort((indices, np.cumsum(starts_row[:-1])))
            indices, distances = indices[order], None if distances is None else distances[order]
        starts_run = starts_row.copy()
        starts_run[1:-1] |= np.diff(indices) != 0
        bounds = np.flatnonzero(starts_run)
        starts = bounds[:-1]
        data = np.diff(bounds) if distances is None else np.minimum.reduceat(distances, starts)
        shape = (len(offsets) - 1, self.numAtoms)
        return csr_array((data, indices[starts], np.searchsorted(bounds, offsets)), shape=shape)

    def triplets(self) -> Triplets:
        """Every (j, i, k) around each centre i, once, with its angle. Within a row they are in ``pdist`` order.

        It needs a full list with vectors.
        """
        if self.half or self.vectors is None:
            raise InputError("triplets need a full list with vectors: ask for vectors=True, and not for half")
        host = self.toHost()
        offsets = as_integers("offsets", host.offsets, np.int64)
        indices = as_integers("indices", host.indices, np.int32)
        particles = as_integers("particles", host.particles, np.int32)
        vectors = as_numbers("vectors", host.vectors)
        fits = offsets.shape == (len(particles) + 1,) and vectors.shape in ((len(indices), 2), (len(indices), 3))
        if not fits or offsets[0] != 0 or offsets[-1] != len(indices):
            raise InputError("the list's offsets, indices, particles and vectors do not fit together")
        return Triplets(**swig.listTriplets(particles, offsets, indices, vectors))


def as_fields(distances: bool, vectors: bool, shifts: bool, dtype: DTypeLike) -> dict[str, Any]:
    """Which arrays a list is to have, as the bindings take it."""
    size = 8 if dtype is np.float64 else 4 if dtype is np.float32 else float_size(dtype)
    return {"distances": distances, "vectors": vectors, "shifts": shifts, "itemSize": size}


def from_arrays(
    arrays: dict[str, Any], particles: Indices | None, numAtoms: int, half: bool, origin: Origin | None = None
) -> NeighborList:
    """The list that a query's arrays make. With an origin, they are capsules of arrays on a GPU."""
    if origin is None:
        return NeighborList(**arrays, particles=particles, numAtoms=numAtoms, half=half)
    shared: dict[str, Any] = {name: DeviceArray(capsule) for name, capsule in arrays.items()}
    neighbors = NeighborList(**shared, particles=particles, numAtoms=numAtoms, half=half)
    neighbors._origin = origin
    return neighbors


def from_stack(
    arrays: dict[str, Any], particles: Indices | None, numAtoms: int, half: bool, origin: Origin | None = None
) -> list[NeighborList]:
    """The list of each frame, as views of a query's arrays."""
    frames = list(itertools.pairwise(arrays.pop("frameOffsets").tolist()))
    offsets = arrays.pop("offsets")
    if origin is None:
        views = {name: [array[start:end] for start, end in frames] for name, array in arrays.items()}
        views["offsets"] = list(offsets)
    else:
        views = {name: [swig.sliceDeviceArray(array, *frame) for frame in frames] for name, array in arrays.items()}
        views["offsets"] = [swig.indexDeviceArray(offsets, frame) for frame in range(len(frames))]
    parts = zip(*views.values(), strict=True)
    return [from_arrays(dict(zip(views, part, strict=True)), particles, numAtoms, half, origin) for part in parts]
