"""Sums and counts over all the frames of a file, read a few megabytes at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ..core.inputs import Floats
from ..core.threads import map_ahead

BLOCK = 2**18  # The numbers read at once.
SORTING_THREADS = 4


def blocks_of_rows(dataset: h5py.Dataset) -> Iterator[slice]:
    """Cut the rows of a dataset into blocks of a few megabytes, or single rows."""
    rows = max(1, BLOCK // max(1, math.prod(dataset.shape[1:])))
    return (slice(start, start + rows) for start in range(0, len(dataset), rows))


def reduce_rows(dataset: h5py.Dataset, frames: slice, reduce: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
    """Return what `reduce` makes of each of these frames. It gets them in blocks, and must keep their first axis."""
    chosen, size = range(len(dataset))[frames], max(1, BLOCK // max(1, math.prod(dataset.shape[1:])))
    blocks = (chosen[start : start + size] for start in range(0, max(len(chosen), 1), size))
    return np.concatenate([reduce(dataset[rows.start : rows.stop : rows.step]) for rows in blocks])


def total(dataset: h5py.Dataset) -> NDArray[Any]:
    """Return the sum of a field over the frames, as int64 or float64."""
    result = np.zeros(dataset.shape[1:], np.float64 if dataset.dtype.kind == "f" else np.int64)
    for rows in blocks_of_rows(dataset):
        result += dataset[rows].sum(0, result.dtype)
    return result


def find_frequent(
    dataset: h5py.Dataset, encode: Callable[[NDArray[Any]], NDArray[np.int64]], room: int | None = None
) -> tuple[NDArray[np.int64], int]:
    """Find the codes of a dataset's rows, in memory for `room` of them, by the method of Misra and Gries.

    Return ascending codes, among which are all that occur more often than a floor, and the floor. That is 0 if all
    fit, and otherwise at most the number of rows over `room`.
    """
    size = max(room or 0, 4 * BLOCK)
    blocks = (dataset[start : start + size] for start in range(0, len(dataset), size))
    codes, counts, floor = np.empty(0, np.int64), np.empty(0, np.int64), 0
    for new_codes, new_counts in map_ahead(
        lambda rows: np.unique(encode(rows), return_counts=True), blocks, SORTING_THREADS
    ):
        places, is_known = look_up(codes, new_codes)
        counts[places[is_known]] += new_counts[is_known]
        fresh = places[~is_known]
        codes, counts = np.insert(codes, fresh, new_codes[~is_known]), np.insert(counts, fresh, new_counts[~is_known])
        if room is not None and len(codes) > room:
            cut = int(np.partition(counts, -room - 1)[-room - 1])
            codes, counts, floor = codes[counts > cut], counts[counts > cut] - cut, floor + cut
    return codes, floor


def look_up(codes: NDArray[np.int64], others: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Return where the others belong among the ascending codes, and whether they are there."""
    places = np.searchsorted(codes, others)
    return places, np.append(codes, -1)[places] == others


def average_by_residue(values: Floats, residues: NDArray[Any], skip_nan: bool = False) -> Floats:
    """Return the mean of each row over the columns of each residue, in order of residue index."""
    is_sorted = not skip_nan and (np.diff(residues) >= 0).all()
    order = slice(None) if is_sorted else np.argsort(residues, kind="stable")
    _, starts, counts = np.unique(residues[order], return_index=True, return_counts=True)
    columns = values[:, order]
    if skip_nan:
        missing = np.isnan(columns)
        columns[missing] = 0
        counts = counts - np.add.reduceat(missing, starts, axis=1, dtype=np.int64)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.add.reduceat(columns, starts, axis=1) / counts)
