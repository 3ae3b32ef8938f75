"""Closed-form packed indices, vectorised and exact below 2^63."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._binary import swig
from .inputs import as_integer, as_integers

Integers = NDArray[np.int64]


def _pack(columns: dict[str, ArrayLike], n: int) -> Integers:
    tuples = np.stack(np.broadcast_arrays(*(as_integers(name, value, np.int64) for name, value in columns.items())), -1)
    indices: Any = np.empty(tuples.shape[:-1], dtype=np.int64)
    swig.packIndices(np.ascontiguousarray(tuples).reshape(-1, len(columns)), as_integer("n", n, 64), indices)
    unwrapped: Integers = indices[()]
    return unwrapped


def _unpack(index: ArrayLike, n: int, width: int) -> tuple[Integers, ...]:
    indices = as_integers("index", index, np.int64)
    tuples = np.empty((*indices.shape, width), dtype=np.int64)
    swig.unpackIndices(indices, as_integer("n", n, 64), tuples.reshape(-1, width))
    return tuple(column.copy() for column in np.moveaxis(tuples, -1, 0))


def countPairs(n: int) -> int:
    """The number of pairs i < j < n.

    Parameters
    ----------
    n
        The number of particles.

    Raises
    ------
    openmm.OpenMMException
        If ``n`` is negative, or the count exceeds 2^63 - 1.
    """
    return swig.countPairs(as_integer("n", n, 64))


def pairToIndex(i: ArrayLike, j: ArrayLike, n: int) -> Integers:
    """The place of each pair i < j < n in the order of SciPy's ``pdist``.

    Parameters
    ----------
    i, j
        Integers, or arrays of them that broadcast together.
    n
        The number of particles.

    Returns
    -------
    int64 array
        In the shape that they broadcast to.

    Raises
    ------
    openmm.OpenMMException
        If a pair does not have 0 <= i < j < n.
    """
    return _pack({"i": i, "j": j}, n)


def indexToPair(index: ArrayLike, n: int) -> tuple[Integers, Integers]:
    """The arrays (i, j) for places in the order of SciPy's ``pdist``.

    Parameters
    ----------
    index
        An integer, or an array of any shape.
    n
        The number of particles.

    Returns
    -------
    i, j : int64 arrays
        Each in the shape of ``index``.

    Raises
    ------
    openmm.OpenMMException
        If an index is negative, or not below ``countPairs(n)``.
    """
    i, j = _unpack(index, n, 2)
    return i, j


def countTriplets(n: int) -> int:
    """The number of triplets z <= y <= x < n.

    Parameters
    ----------
    n
        The number of values.

    Raises
    ------
    openmm.OpenMMException
        If ``n`` is negative, or the count exceeds 2^63 - 1.
    """
    return swig.countTriplets(as_integer("n", n, 64))


def tripletToIndex(z: ArrayLike, y: ArrayLike, x: ArrayLike, n: int) -> Integers:
    """The place of each triplet z <= y <= x < n in three nested loops with z outermost.

    Parameters
    ----------
    z, y, x
        Integers, or arrays of them that broadcast together.
    n
        The number of values.

    Returns
    -------
    int64 array
        In the shape that they broadcast to.

    Raises
    ------
    openmm.OpenMMException
        If a triplet does not have 0 <= z <= y <= x < n.
    """
    return _pack({"z": z, "y": y, "x": x}, n)


def indexToTriplet(index: ArrayLike, n: int) -> tuple[Integers, Integers, Integers]:
    """The arrays (z, y, x) for places in three nested loops with z outermost.

    Parameters
    ----------
    index
        An integer, or an array of any shape.
    n
        The number of values.

    Returns
    -------
    z, y, x : int64 arrays
        Each in the shape of ``index``.

    Raises
    ------
    openmm.OpenMMException
        If an index is negative, or not below ``countTriplets(n)``.
    """
    z, y, x = _unpack(index, n, 3)
    return z, y, x
