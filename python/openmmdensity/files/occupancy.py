"""How often, and for how long at a time, a file's frames have each pair: of a contact, or of a hydrogen bond."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import Floats
from ..core.threads import map_ahead
from . import reduce
from .averages import assign_blocks, find_errors
from .pictures import find_interval
from .reader import FrameFile
from .table import Table

Codes = NDArray[np.int64]
_Columns = dict[str, NDArray[Any]]

# A solvent forms new pairs without end. A table with a limit has room for so many, and for all with this occupancy.
_MOST_PAIRS = 2**20
_ALWAYS_LISTED = 0.01


class Partners(NamedTuple):
    """What the rows of a ragged field are pairs of."""

    #: Gives the two partners of each row, as numbers below `size`.
    find: Callable[[NDArray[Any]], tuple[NDArray[Any], NDArray[Any]]]
    size: int
    #: For each partner, the one that stands for it in the table, if some are listed as one.
    listed_as: NDArray[Any] | None = None
    #: Whether a pair is the same in either order.
    is_unordered: bool = False


class Occupancy(NamedTuple):
    """A row for each pair that occurs, in ascending order."""

    pairs: Codes
    #: The fraction of the frames that have it, and the standard error of that.
    fractions: Floats
    errors: Floats
    #: The number of times that it forms, and the mean number of frames that it then lasts. Partners that are listed as
    #: one count apart for these.
    events: Codes
    lifetimes: Floats
    #: Pairs with at most this fraction are left out.
    floor: float

    def take(self, rows: NDArray[Any] | slice) -> "Occupancy":
        """Return some of the rows."""
        return Occupancy._make([*(column[rows] for column in self[:-1]), self.floor])

    def tabulate(self, file: FrameFile, names: _Columns, heading: str, indices: _Columns, note: str) -> Table:
        """Return a file's summary, with the fractions under this heading, between the names and any indices."""
        interval = find_interval(file.times)
        errors = {"standardDeviation": np.sqrt(self.fractions * (1 - self.fractions)), "standardError": self.errors}
        lifetimes = {"lifetimePs": self.lifetimes * interval, "lifetimeFrames": self.lifetimes, "events": self.events}
        unprinted = [*indices, "standardDeviation", "lifetimePs" if np.isnan(interval) else "lifetimeFrames"]
        formats = dict.fromkeys([heading, *errors], ".3f") | dict.fromkeys(unprinted)
        return Table(names | {heading: self.fractions} | indices | errors | lifetimes, note, formats)


def find_occupancy(file: FrameFile, field: str, partners: Partners, has_limit: bool = False) -> Occupancy:
    """Return the Occupancy of a ragged field. With a limit, the rarest pairs of too many are left out."""
    dataset, frames, count = getattr(file, field), len(file), partners.size
    offsets = np.append(file.ranges[:, 0], len(dataset))

    def encode(first: NDArray[Any], second: NDArray[Any]) -> Codes:
        if partners.listed_as is not None:
            first, second = partners.listed_as[first], partners.listed_as[second]
            if partners.is_unordered:
                first, second = np.minimum(first, second), np.maximum(first, second)
        return np.asarray(first.astype(np.int64) * count + second)

    room = max(_MOST_PAIRS, int(len(dataset) / frames / _ALWAYS_LISTED)) if has_limit else None
    codes, floor = reduce.find_frequent(dataset, lambda rows: encode(*partners.find(rows)), room)
    firsts = assign_blocks(frames, len(codes))

    def read_runs() -> Iterator[tuple[int, int, NDArray[Any]]]:
        """Runs of frames, with the rows of the frame before too."""
        start = 0
        while start < frames:
            stop = int(offsets.searchsorted(offsets[start] + 2 * reduce.BLOCK))
            stop = min(max(stop, start + 1), frames, start + max(1, 2**62 // count**2 - 2))
            yield start, stop, dataset[offsets[max(start - 1, 0)] : offsets[stop]]
            start = stop

    def sort_run(run: tuple[int, int, NDArray[Any]]) -> tuple[NDArray[Any], ...]:
        """The place among the codes for each frame of each pair, whether the pair is new there, and cells of blocks."""
        start, stop, rows = run
        first, second = partners.find(rows)
        span = stop - start + 2  # One to spare, so that the keys of two pairs never follow each other.
        times = np.arange(start == 0, span - 1).repeat(np.diff(offsets[max(start - 1, 0) : stop + 1]))
        keys = _sort_distinct((first.astype(np.int64) * count + second) * span + times)
        own, times = np.divmod(keys, span)
        listed = own if partners.listed_as is None else encode(*np.divmod(own, count))
        places, is_kept = reduce.look_up(codes, listed)
        is_kept &= times > 0
        places, times, is_new = places[is_kept], times[is_kept], (np.diff(keys, prepend=-2) != 1)[is_kept]
        found = places
        if partners.listed_as is not None:
            found, times = np.divmod(_sort_distinct(places * span + times), span)
        blocks = firsts.searchsorted(np.arange(start - 1, stop), "right") - 1
        return places, places[is_new], blocks[times] * len(codes) + found

    lengths, events = np.zeros((2, len(codes)), np.int64)
    sums = np.zeros((len(firsts), len(codes)), np.int32)
    for present, formed, cells in map_ahead(sort_run, read_runs(), reduce.SORTING_THREADS):
        for counter, places in ((lengths, present), (events, formed), (sums.reshape(-1), cells)):
            np.add.at(counter, places, counter.dtype.type(1))
    fractions = sums.sum(0) / frames
    errors = find_errors(sums, np.diff(firsts, append=frames)[:, None], np.sqrt(fractions * (1 - fractions)))
    found = Occupancy(
        np.column_stack(np.divmod(codes, count)), fractions, errors, events, lengths / events, floor / frames
    )
    return found.take(fractions > found.floor)


def _sort_distinct(keys: Codes) -> Codes:
    keys.sort()
    return np.asarray(keys[np.diff(keys, prepend=-1) != 0])
