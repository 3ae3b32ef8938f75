"""Closed-form packed indices, vectorised and exact below 2^63."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._binary import swig
from ._inputs import as_integer, as_integers

_Integers = NDArray[np.int64]


def _pack(columns: dict[str, ArrayLike], n: int) -> _Integers:
    tuples = np.stack(np.broadcast_arrays(*(as_integers(name, value, np.int64) for name, value in columns.items())), -1)
    indices = np.empty(tuples.shape[:-1], dtype=np.int64)
    swig.packIndices(np.ascontiguousarray(tuples).reshape(-1, len(columns)), as_integer("n", n, 64), indices)
    return indices[()]


def _unpack(index: ArrayLike, n: int, width: int) -> tuple[_Integers, ...]:
    indices = as_integers("index", index, np.int64)
    tuples = np.empty((*indices.shape, width), dtype=np.int64)
    swig.unpackIndices(indices, as_integer("n", n, 64), tuples.reshape(-1, width))
    return tuple(column.copy() for column in np.moveaxis(tuples, -1, 0))


def countPairs(n: int) -> int:
    """The number of pairs i < j < n."""
    return swig.countPairs(as_integer("n", n, 64))


def pairToIndex(i: ArrayLike, j: ArrayLike, n: int) -> _Integers:
    """The place of each pair i < j < n in the order of SciPy's ``pdist``."""
    return _pack({"i": i, "j": j}, n)


def indexToPair(index: ArrayLike, n: int) -> tuple[_Integers, ...]:
    """The arrays (i, j) for places in the order of SciPy's ``pdist``."""
    return _unpack(index, n, 2)


def countTriplets(n: int) -> int:
    """The number of triplets z <= y <= x < n."""
    return swig.countTriplets(as_integer("n", n, 64))


def tripletToIndex(z: ArrayLike, y: ArrayLike, x: ArrayLike, n: int) -> _Integers:
    """The place of each triplet z <= y <= x < n in three nested loops with z outermost."""
    return _pack({"z": z, "y": y, "x": x}, n)


def indexToTriplet(index: ArrayLike, n: int) -> tuple[_Integers, ...]:
    """The arrays (z, y, x) for places in three nested loops with z outermost."""
    return _unpack(index, n, 3)
