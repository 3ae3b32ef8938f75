"""Where a run keeps what it has computed, so that it can be continued: every frame's rows, or their sum."""

import contextlib
import dataclasses
import itertools
import math
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import files
from ..core.inputs import Floats
from ..files.output import temporary_name
from ..files.reader import open_file
from ..files.writer import Rows, Writer
from .analysis import Analysis

_SAVE_SECONDS = 30.0  # A kill loses at most this much of a sum.


class Store:
    """The file behind a run, with a row for each frame. It is made only once it is needed, so bad input leaves none.

    `on_open` is called once the file is this run's.
    """

    def __init__(
        self, path: str, analysis: Analysis, overwrite: bool, on_open: Callable[[], None] = lambda: None
    ) -> None:
        self.path, self.description = path, analysis.description
        self._parts, self._overwrite, self._on_open = analysis.parts, overwrite, on_open
        self._writer: Writer | None = None

    def __len__(self) -> int:
        """The number of frames that the file holds, or is the sum of."""
        return 0 if self._writer is None else len(self._writer)

    @property
    def last_step(self) -> int | None:
        """The step of the last of those."""
        return None if self._writer is None else self._writer.lastStep

    def open(self, append: bool = False) -> Writer:
        """The writer. The first call makes the file, or with `append` continues one of the same description."""
        if self._writer is None:
            overwrite = self._overwrite and not append
            self._writer = files.openWriter(self.path, self.description, overwrite=overwrite, append=append)
            self._on_open()
        return self._writer

    def fill(self, results: Iterator[Rows], progress: Callable[[int], object] = lambda _: None) -> None:
        """Stores each result as it comes, and tells `progress` how many frames are done."""
        for rows in results:
            if self._parts > 1:
                (name,) = rows.arrays
                parts = itertools.chain([rows], itertools.islice(results, self._parts - 1))
                rows = rows._replace(arrays={name: (part.arrays[name][0] for part in parts)})
            self.open().write(rows)
            progress(len(self))

    def close(self) -> None:
        """Releases the file."""
        if self._writer is not None:
            self._writer.close()


@dataclasses.dataclass(frozen=True)
class _Sum:
    arrays: dict[str, NDArray[Any]]
    count: int = 0
    first: int = 0
    last: int = 0
    stride: int = 1
    time: float = math.nan
    witness: int = 0


class SumStore(Store):
    """Has one row, which is replaced from time to time: the sums, and which frames they are of."""

    def __init__(
        self, path: str, analysis: Analysis, overwrite: bool, on_open: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(path, analysis, overwrite, on_open)
        fields = self.description.fields
        self._sum = self._saved = _Sum({name: np.zeros(field.shape, field.dtype) for name, field in fields.items()})
        added = {"summedFrames": files.Field("int64", (3,)), "count": files.Field("int64")}
        self.description = dataclasses.replace(self.description, fields=fields | added)

    def __len__(self) -> int:
        return self._saved.count

    @property
    def first_step(self) -> int:
        """The step of the first frame in the sum."""
        return self._saved.first

    def open(self, append: bool = False) -> Writer:
        is_new = self._writer is None
        writer = super().open(append)
        if is_new and len(writer):
            with open_file(self.path) as file:
                row, witness = file.frame(0), int(file._file["checks"][0, 1])
                (first, end, stride), count = row.pop("summedFrames").tolist(), int(row.pop("count"))
                self._sum = self._saved = _Sum(row, count, first, end - 1, stride, file.times[0], witness)
        return writer

    def fill(self, results: Iterator[Rows], progress: Callable[[int], object] = lambda _: None) -> None:
        """Adds up the results. The sums are saved at the end, or when anything but a kill stops the run."""
        due = time.monotonic() + _SAVE_SECONDS
        try:
            for rows in results:
                self._sum = self._add(
                    self._sum, rows
                )  # One assignment, so that Ctrl-C cannot part a sum and its count.
                progress(self._sum.count)
                if time.monotonic() > due:
                    self._save()
                    due = time.monotonic() + _SAVE_SECONDS
        finally:
            if self._sum is not self._saved:
                self._save()

    def get_mean(self, name: str) -> Floats:
        """The mean of a field."""
        return np.asarray(self._sum.arrays[name] / self._sum.count)

    @staticmethod
    def _add(before: _Sum, rows: Rows) -> _Sum:
        arrays = {name: array + rows.arrays[name] for name, array in before.arrays.items()}
        count, first, last = before.count + len(rows.steps), int(rows.steps[0]), int(rows.steps[-1])
        first = before.first if before.count else first
        witness = (before.witness + (0 if rows.witnesses is None else int(rows.witnesses.sum()))) % 2**64
        return _Sum(arrays, count, first, last, max(1, (last - first) // max(1, count - 1)), rows.times[-1], witness)

    def _save(self) -> None:
        total, earlier, temporary = self._sum, self.open(), temporary_name(self.path)
        row = total.arrays | {"summedFrames": [total.first, total.last + 1, total.stride], "count": total.count}
        arrays = {name: np.asarray(array)[None] for name, array in row.items()}
        try:
            writer = files.FrameWriter(temporary, self.description)
            steps, witnesses = np.array([total.last], np.int64), np.array([total.witness], np.uint64)
            writer.write(Rows(steps, np.array([total.time]), arrays, None, witnesses))
            writer.sync()  # Or a power cut could lose the earlier sum together with this one.
            os.replace(temporary, self.path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(temporary)
        self._writer, self._saved = writer, total
        earlier.close()


def make_store(path: str, analysis: Analysis, overwrite: bool, on_open: Callable[[], None] = lambda: None) -> Store:
    """The kind of Store that an analysis needs."""
    return (SumStore if analysis.summed else Store)(path, analysis, overwrite, on_open)
