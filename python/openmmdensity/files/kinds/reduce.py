"""Sums and means over all the frames of a file, read a few megabytes at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ...core.inputs import Floats

BLOCK = 2**18  # The numbers read at once.


def blocks_of_rows(dataset: h5py.Dataset) -> Iterator[slice]:
    """Cut the rows of a dataset into blocks of a few megabytes, or single rows."""
    rows = max(1, BLOCK // max(1, math.prod(dataset.shape[1:])))
    return (slice(start, start + rows) for start in range(0, len(dataset), rows))


def total(dataset: h5py.Dataset) -> NDArray[Any]:
    """Return the sum of a field over the frames, as int64 or float64."""
    result = np.zeros(dataset.shape[1:], np.float64 if dataset.dtype.kind == "f" else np.int64)
    for rows in blocks_of_rows(dataset):
        result += dataset[rows].sum(0, result.dtype)
    return result


def mean_and_spread(
    dataset: h5py.Dataset, transform: Callable[[Floats], Floats] = lambda block: block, skip_nan: bool = False
) -> tuple[Floats, Floats]:
    """Return the mean of a field over the frames, and its standard deviation.

    `transform` is applied to each block of frames first, and must keep their first axis. With `skip_nan`, NaN stands
    for no value.
    """
    count = sums = squares = np.zeros(())
    with np.errstate(invalid="ignore"):  # Infinite values have no spread.
        for rows in blocks_of_rows(dataset):
            block = transform(dataset[rows].astype(np.float64))
            counted = ~(skip_nan & np.isnan(block))
            added, block_sums = counted.sum(0), block.sum(0, where=counted)
            mean, block_mean = sums / np.maximum(count, 1), block_sums / np.maximum(added, 1)
            # The squares about each block's own mean, joined as by Chan, Golub and LeVeque, lose no digits.
            between = (block_mean - mean) ** 2 * count * added / np.maximum(count + added, 1)
            squares = squares + ((block - block_mean) ** 2).sum(0, where=counted) + between
            count, sums = count + added, sums + block_sums
        return sums / count, np.sqrt(squares / count)


def tally(dataset: h5py.Dataset) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the distinct rows of an integer field of shape (rows, K) in ascending order, and how often each occurs."""
    keys, counts = np.empty((0, dataset.shape[1]), np.int64), np.empty(0, np.int64)
    start = 0
    while start < len(dataset):
        block = dataset[start : start + max(BLOCK, len(keys))]  # No shorter than the tally, so that time stays linear.
        start += len(block)
        keys, counts = np.concatenate([keys, block]), np.concatenate([counts, np.ones(len(block), np.int64)])
        order = np.lexsort(keys.T[::-1])
        keys = keys[order]
        firsts = np.flatnonzero(np.append(True, (keys[1:] != keys[:-1]).any(1)))
        keys, counts = keys[firsts], np.add.reduceat(counts[order], firsts)
    return keys, counts


def tally_frequent(
    dataset: h5py.Dataset, encode: Callable[[NDArray[Any]], NDArray[np.int64]], room: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], int]:
    """Like `tally` for the codes of the rows, but in memory for `room` of them, by the method of Misra and Gries.

    Return the codes that occur more often than a floor, their exact counts, and the floor. That is 0 if all fit, and
    otherwise at most the number of rows over `room`.
    """
    starts = range(0, len(dataset), room)
    codes, counts, floor = np.empty(0, np.int64), np.empty(0, np.int64), 0
    for start in starts:
        new_codes, new_counts = np.unique(encode(dataset[start : start + room]), return_counts=True)
        codes, places = np.unique(np.concatenate([codes, new_codes]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([counts, new_counts])).astype(np.int64)
        if len(codes) > room:
            cut = int(np.partition(counts, -room - 1)[-room - 1])
            codes, counts, floor = codes[counts > cut], counts[counts > cut] - cut, floor + cut
    if floor:
        counts[:] = 0
        for start in starts:
            new_codes, new_counts = np.unique(encode(dataset[start : start + room]), return_counts=True)
            _, old, new = np.intersect1d(codes, new_codes, assume_unique=True, return_indices=True)
            counts[old] += new_counts[new]
    return codes[counts > floor], counts[counts > floor], floor


def average_by_residue(values: Floats, residues: NDArray[Any], skip_nan: bool = False) -> Floats:
    """Return the mean of each row over the columns of each residue, in order of residue index."""
    order = np.argsort(residues, kind="stable")
    _, starts, counts = np.unique(residues[order], return_index=True, return_counts=True)
    columns = values[:, order]
    if skip_nan:
        missing = np.isnan(columns)
        columns[missing] = 0
        counts = counts - np.add.reduceat(missing, starts, axis=1, dtype=np.int64)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.add.reduceat(columns, starts, axis=1) / counts)
