"""Exact search for similar frames."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._binary import swig
from ..core.analyzer import Analyzer
from ..core.inputs import Indices, InputError, PathLike, as_integer, as_integers
from .fingerprints import load_fingerprints, save_fingerprints


def fingerprintPairs(numParticles: int, length: int = 1024) -> Indices:
    """The pairs that a fingerprint measures, as places in the list of particles, shape (length, 2).

    Parameters
    ----------
    numParticles
        The number of particles whose conformation is described.
    length
        The number of bytes in a fingerprint.

    Raises
    ------
    openmm.OpenMMException
        If there are fewer than two particles, or the length is not positive.
    """
    arrays = swig.listFingerprintPairs(as_integer("numParticles", numParticles), as_integer("length", length))
    return np.asarray(arrays["pairs"])


def _as_rows(name: str, value: ArrayLike, length: int | None = None) -> NDArray[np.uint8]:
    rows = as_integers(name, value, np.uint8)
    if rows.ndim not in (1, 2) or length not in (None, rows.shape[-1]):
        raise InputError(f"{name} must be rows of {length or 'some number of'} bytes, got shape {rows.shape}")
    return np.atleast_2d(rows)


class FrameIndex:
    """Fingerprints, or any uint8 rows of one length, kept in the memory of an Analyzer's device.

    Parameters
    ----------
    fingerprints : uint8 array of shape (rows, length) or (length,)
        The first rows. Shape (0, length) makes an empty index.
    analyzer
        The platform that holds and searches the rows, by default the fastest.

    Raises
    ------
    InputError
        If the array has another shape, or a value that is no byte.
    """

    def __init__(self, fingerprints: ArrayLike, analyzer: Analyzer | None = None) -> None:
        rows = _as_rows("fingerprints", fingerprints)
        self._native = swig.FrameIndex((analyzer or Analyzer())._native, as_integer("the row length", rows.shape[1]))
        self._native.addRows(rows)

    def __len__(self) -> int:
        return self._native.getNumRows()

    @property
    def length(self) -> int:
        """The number of bytes in a row."""
        return self._native.getLength()

    def add(self, fingerprints: ArrayLike) -> None:
        """Appends one row or several.

        Parameters
        ----------
        fingerprints : uint8 array of shape (rows, length) or (length,)
            They are numbered on from the rows that the index has.

        Raises
        ------
        InputError
            If their length is not the index's.
        """
        self._native.addRows(_as_rows("fingerprints", fingerprints, self.length))

    def getFingerprints(self) -> NDArray[np.uint8]:
        """A copy of all rows, shape (rows, length)."""
        return np.asarray(self._native.getRows()["fingerprints"])

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes the rows to an HDF5 file, which appears, or replaces an earlier one, only once it is complete.

        Parameters
        ----------
        path
            The name of the file.
        overwrite
            Whether to replace an existing file.

        Raises
        ------
        FileExistsError
            If the file exists and ``overwrite`` is not set.
        """
        save_fingerprints(path, self.getFingerprints(), overwrite=overwrite)

    @classmethod
    def load(cls, path: PathLike, analyzer: Analyzer | None = None) -> Self:
        """The index that ``save`` wrote, or one of the frames in a SimilarityReporter's file.

        Parameters
        ----------
        path
            The HDF5 file.
        analyzer
            The platform that holds and searches the rows, by default the fastest.

        Raises
        ------
        FileFormatError
            If the file is damaged, or holds no fingerprints.
        """
        return cls(load_fingerprints(path), analyzer)

    def search(self, queries: ArrayLike, k: int = 1) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The k rows nearest to each query, by the sum of the absolute differences of their bytes.

        Parameters
        ----------
        queries : uint8 array of shape (Q, length) or (length,)
            A single row counts as one query.
        k
            The number of rows to find for each.

        Returns
        -------
        indices, distances : int64 arrays of shape (Q, k)
            The nearest comes first, and ties go to the lower index.

        Raises
        ------
        openmm.OpenMMException
            If the queries' length is not the index's, or ``k`` is out of range.
        """
        arrays = self._native.searchRows(_as_rows("queries", queries, self.length), as_integer("k", k, 64))
        return arrays["indices"], arrays["distances"]
