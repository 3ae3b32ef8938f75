"""Exact search for similar frames."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._binary import swig
from ._inputs import Indices, InputError, as_integer, as_integers
from .analyzer import Analyzer
from .files import loadFingerprints, saveFingerprints
from .files.output import PathLike


def fingerprintPairs(numParticles: int, length: int = 1024) -> Indices:
    """The pairs that a fingerprint measures, as places in the list of particles, shape (length, 2)."""
    arrays = swig.listFingerprintPairs(as_integer("numParticles", numParticles), as_integer("length", length))
    return np.asarray(arrays["pairs"])


def _as_rows(name: str, value: ArrayLike, length: int | None = None) -> NDArray[np.uint8]:
    rows = as_integers(name, value, np.uint8)
    if rows.ndim not in (1, 2) or length not in (None, rows.shape[-1]):
        raise InputError(f"{name} must be rows of {length or 'some number of'} bytes, got shape {rows.shape}")
    return np.atleast_2d(rows)


class FrameIndex:
    """Fingerprints, or any uint8 rows of one length, kept in the memory of an Analyzer's device.

    An array of shape (0, length) makes an empty index. Without an Analyzer it opens the fastest platform.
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
        """Appends one row or several."""
        self._native.addRows(_as_rows("fingerprints", fingerprints, self.length))

    def getFingerprints(self) -> NDArray[np.uint8]:
        """A copy of all rows."""
        return np.asarray(self._native.getRows()["fingerprints"])

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes the rows to an HDF5 file, which appears, or replaces an earlier one, only once it is complete."""
        saveFingerprints(path, self.getFingerprints(), overwrite=overwrite)

    @classmethod
    def load(cls, path: PathLike, analyzer: Analyzer | None = None) -> Self:
        """The index that ``save`` wrote, or one of the frames in a SimilarityReporter's file."""
        return cls(loadFingerprints(path), analyzer)

    def search(self, queries: ArrayLike, k: int = 1) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The k rows nearest to each query by sum of absolute differences: (indices, distances), each (Q, k).

        The nearest comes first, and ties go to the lower index. A single row counts as one query.
        """
        arrays = self._native.searchRows(_as_rows("queries", queries, self.length), as_integer("k", k, 64))
        return arrays["indices"], arrays["distances"]
