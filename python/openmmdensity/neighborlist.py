"""A neighbor list, and the forms that people use it in."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._binary import swig
from ._inputs import Floats, Indices, InputError, as_integers, as_numbers
from .device import DeviceArray, take

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ARRAYS = ("offsets", "indices", "distances", "vectors", "shifts")


class Triplets(NamedTuple):
    """Every pair of neighbors around each centre."""

    #: Atom indices j, i, k with the centre i in the middle, shape (T, 3).
    atoms: Indices
    #: The angle at i in radians, shape (T,). It is 0 if j or k coincides with i.
    angles: Floats


class NeighborList:
    """Every (i, j, shift) closer than a cutoff, in CSR form. A row ascends by j, then by shift.

    With ``device=True`` the arrays are DeviceArrays, and ``toHost`` gives a list of NumPy arrays.
    """

    def __init__(
        self,
        offsets: NDArray[np.int64],
        indices: Indices,
        distances: Floats | None = None,
        vectors: Floats | None = None,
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
        """The number of entries in each row."""
        return np.diff(self.toHost().offsets)

    def pairs(self) -> Indices:
        """The atom indices (i, j) of each entry, shape (entries, 2)."""
        host = self.toHost()
        return np.column_stack((np.repeat(host.particles, host.counts()), host.indices))

    def toSparse(self) -> "csr_array":
        """A SciPy matrix of rows by atoms: the distances if the list has them, otherwise the number of images.

        Of several images of one atom it holds the nearest. A distance of zero is stored explicitly.
        """
        from scipy.sparse import csr_array

        host = self.toHost()
        is_new = np.ones(len(host) + 1, dtype=bool)
        is_new[1:-1] = np.diff(host.indices) != 0
        is_new[host.offsets] = True
        bounds = np.flatnonzero(is_new)
        starts = bounds[:-1]
        data = np.diff(bounds) if host.distances is None else np.minimum.reduceat(host.distances, starts)
        shape = (len(host.offsets) - 1, host.numAtoms)
        return csr_array((data, host.indices[starts], np.searchsorted(bounds, host.offsets)), shape=shape)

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


def from_arrays(arrays: dict[str, Any], particles: Indices | None, numAtoms: int, half: bool) -> NeighborList:
    """The list that a query's arrays make."""
    return NeighborList(
        **{name: take(arrays, name) for name in _ARRAYS}, particles=particles, numAtoms=numAtoms, half=half
    )
