"""Means over frames, with standard errors that allow for correlation in time, in memory that does not grow with them.

The frames are cut into at most 256 *blocks*, and neighboring blocks are joined until they are no longer correlated, as
by Flyvbjerg and Petersen (J. Chem. Phys., 1989). The error is from the scatter of those blocks, and from what
covariance is left between neighbors.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.inputs import Floats
from .reduce import BLOCK, blocks_of_rows

_FEWEST_BLOCKS, _MOST_BLOCKS = 32, 256
_MOST_SUMS = 2**23  # Blocks times columns, unless that leaves fewer than the fewest blocks.
_SIGNIFICANT = 2  # A correlation of neighboring blocks counts beyond so many times that which chance gives.
# A run is too short if it is worth fewer independent frames than this, or if the fewest blocks have this correlation.
_FEWEST_SAMPLES, _DRIFT = 20, 0.5
# A weaker correlation is enough if joining blocks has made the error grow by this factor.
_SLIGHT_DRIFT, _GROWTH = 0.25, 1.6
# So is a run that would be worth fewer frames than this, if the smallest blocks' correlation fell off exponentially.
_FEWEST_DECAYS = 25
_ROUNDING = 1e-12


class Average(NamedTuple):
    """A mean over frames, the standard deviation of the frames, and the mean's standard error or NaN."""

    mean: Floats
    spread: Floats
    error: Floats

    def times(self, factor: float | Floats) -> "Average":
        """Return the same in another unit."""
        return Average._make(each * factor for each in self)

    def describe(self, form: str, unit: str = "", frames: str = "") -> str:
        """Return words for a single number's average."""
        error = "too few frames for a standard error" if np.isnan(self.error) else f"standard error {self.error:{form}}"
        return f"{self.mean:{form}}{unit} on average{frames} (standard deviation {self.spread:{form}}, {error})"


def assign_blocks(frames: int, columns: int) -> NDArray[np.int64]:
    """Return the first frame of each block. Their number is a power of two."""
    room = max(_FEWEST_BLOCKS, _MOST_SUMS // max(columns, 1))
    count = 2 ** int(math.log2(min(frames, room, _MOST_BLOCKS)))
    return np.asarray(np.arange(count) * frames // count)


def average(dataset: Any, read: Callable[[slice], ArrayLike] | None = None, skip_nan: bool = False) -> Average:
    """Return the Average of a field, or of an array whose first axis is the frames.

    `read` gives the values of some frames in place of the dataset's own. With `skip_nan`, NaN stands for no value.
    """
    width = _MOST_SUMS // _FEWEST_BLOCKS
    if read is None and isinstance(dataset, h5py.Dataset) and dataset.ndim == 2 and dataset.shape[1] > width:
        parts = [
            average(dataset, lambda rows, at=at: dataset[rows, at : at + width], skip_nan)  # type: ignore[misc]
            for at in range(0, dataset.shape[1], width)
        ]
        return Average._make(map(np.concatenate, zip(*parts, strict=True)))
    count = sums = squares = np.zeros(())
    with np.errstate(invalid="ignore", over="ignore"):  # Infinite values have no spread.
        for rows in blocks_of_rows(dataset):
            values = np.asarray(dataset[rows] if read is None else read(rows), np.float64)
            if not rows.start:
                firsts = assign_blocks(len(dataset), values[0].size)
                block_sums = np.zeros((len(firsts), *values.shape[1:]))
                block_counts = np.zeros(block_sums.shape if skip_nan else (len(firsts), *[1] * (values.ndim - 1)), int)
            counted = ~np.isnan(values) if skip_nan else np.ones((len(values), *block_counts.shape[1:]), bool)
            values = np.where(counted, values, 0) if skip_nan else values
            frames = np.arange(rows.start, rows.start + len(values))
            blocks, starts = np.unique(firsts.searchsorted(frames, "right") - 1, return_index=True)
            block_sums[blocks] += np.add.reduceat(values, starts)
            block_counts[blocks] += np.add.reduceat(counted, starts, dtype=int)
            added, new_sums = counted.sum(0), values.sum(0)
            mean, new_mean = sums / np.maximum(count, 1), new_sums / np.maximum(added, 1)
            # The squares about the new frames' own mean, joined as by Chan, Golub and LeVeque, lose no digits.
            between = (new_mean - mean) ** 2 * count * added / np.maximum(count + added, 1)
            squares = squares + ((values - new_mean) ** 2).sum(0, where=counted) + between
            count, sums = count + added, sums + new_sums
        spread = np.sqrt(squares / count)
        return Average(sums / count, spread, find_errors(block_sums, block_counts, spread))


def find_errors(sums: NDArray[Any], counts: NDArray[Any], spread: Floats) -> Floats:
    """Return the standard errors of means, from each block's sums and numbers of frames, and the frames' spread."""
    errors, size = np.full(np.shape(spread), np.nan), BLOCK // len(sums) + 1
    if len(sums) >= _FEWEST_BLOCKS:
        counts = np.broadcast_to(counts, sums.shape).reshape(len(sums), -1)
        arrays = sums.reshape(counts.shape), counts, np.reshape(spread, -1)
        with np.errstate(all="ignore"):
            for start in range(0, errors.size, size):
                errors.flat[start : start + size] = _join_blocks(*(each[..., start : start + size] for each in arrays))
    return errors


def _join_blocks(sums: NDArray[Any], counts: NDArray[Any], spread: Floats) -> Floats:
    frames = counts.sum(0)
    mean = sums.sum(0) / frames
    deviations, errors, first_errors = sums - mean * counts, np.zeros(len(frames)), None
    is_correlated, is_short = np.ones(len(frames), bool), ~(spread > _ROUNDING * abs(mean))
    while len(deviations) >= _FEWEST_BLOCKS // 2:
        used, squares = (counts > 0).sum(0), (deviations**2).sum(0)
        # The mean is that of these very blocks, which takes one of them from the squares and makes neighbors unlike.
        correlation = np.nan_to_num((deviations[1:] * deviations[:-1]).sum(0) / squares) + 1 / used
        variance = squares * used / (used - 1) * (1 + 2 * correlation.clip(0))
        errors = np.where(is_correlated, np.sqrt(variance) / frames, errors)
        if first_errors is None:
            first_errors = errors
            is_short |= used * (1 - correlation) < _FEWEST_DECAYS * (1 + correlation)
        is_correlated = correlation * np.sqrt(used) > _SIGNIFICANT
        if len(deviations) == _FEWEST_BLOCKS:
            is_short |= correlation > np.where(errors > _GROWTH * first_errors, _SLIGHT_DRIFT, _DRIFT)
            is_short |= (used < _FEWEST_BLOCKS // 2) | (frames < 2 * _FEWEST_BLOCKS)
        deviations, counts = deviations[::2] + deviations[1::2], counts[::2] + counts[1::2]
    is_short |= (errors**2 * _FEWEST_SAMPLES > spread**2) | (errors <= _ROUNDING * spread)
    return np.where(is_short, np.nan, errors)
