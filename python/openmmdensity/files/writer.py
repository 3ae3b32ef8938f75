"""Writing frames to a result file."""

import abc
import bisect
import io
import operator
import os
import struct
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .description import Description, require_same
from .growing import GrowingFile, build_skeleton
from .output import PathLike, open_output, release, write_failure
from .snapshot import open_snapshot

Pieces = ArrayLike | Iterator[ArrayLike]
#: Computes the only field of a frame. It calls its first argument, at best while it would otherwise wait for a GPU, and
#: then its second with the field's bytes, which are valid only during that call.
Lender = Callable[[Callable[[], None], Callable[[memoryview], None]], None]

_STEP, _TIME = struct.Struct("=q"), struct.Struct("=d")


class Writer(abc.ABC):
    """What the HDF5 and CSV writers share. `len()` is the number of frames in the file.

    A frame is in the file when `append` or `extend` returns. If they raise, the file is as it was, and the writer can
    be used again.
    """

    _file: io.FileIO | None = None

    def __init__(self, path: PathLike, description: Description, header: bytes, overwrite: bool, append: bool) -> None:
        self.path = os.fspath(path)
        self.description = description
        #: The step of the last frame, or None if there is none.
        self.lastStep: int | None = None
        self._frames = 0
        self._dtypes = {name: np.dtype(field.dtype) for name, field in description.fields.items()}
        self._process = os.getpid()
        file = open_output(path, header, overwrite=overwrite, append=append)
        try:
            self._attach(file)
            self._rollback()
        except BaseException:
            release(file)
            raise
        self._file = file

    def append(self, step: int, time: float, **arrays: Pieces) -> None:
        """Add one frame.

        Parameters
        ----------
        step
            Greater than that of the last frame.
        time
            In ps.
        **arrays
            One for each field. For an array too large for memory, pass an iterator over consecutive pieces of it, cut
            along its first axis.

        Raises
        ------
        ValueError
            If the step does not increase, or the arrays do not match the fields.
        OSError
            If the disk is full. The earlier frames stay.
        """
        step = operator.index(step)
        self._add(np.array([step], np.int64), np.array([time], np.float64), arrays, ())

    def _append_lent(self, step: int, time: float, name: str, lend: Lender) -> None:
        """Like `append`, for a reporter that keeps a simulation waiting, and a file whose one field is a flat array."""
        lend(lambda: None, lambda data: self.append(step, time, **{name: np.frombuffer(data, self._dtypes[name])}))

    def extend(self, steps: ArrayLike, times: ArrayLike, **arrays: ArrayLike) -> None:
        """Add a block of frames, all or none. The first axis of each array is the frame; no field may be ragged.

        ``steps`` and ``times`` (ps) have an entry for each frame. The errors are those of ``append``.
        """
        steps, times = np.asarray(steps), np.ascontiguousarray(times, np.float64)
        if steps.ndim != 1 or times.shape != steps.shape:
            raise ValueError(f"steps and times must be lists of one length, not of shapes {steps.shape}, {times.shape}")
        if any(field.ragged for field in self.description.fields.values()):
            raise ValueError(f"{self.path} has ragged fields, so frames must be added one at a time with append()")
        if len(steps):
            steps = steps.astype(np.int64, casting="same_kind")
            for at in np.flatnonzero(np.diff(steps) <= 0)[:1]:
                raise ValueError(f"steps must increase, but step {steps[at + 1]} follows step {steps[at]}")
            self._add(steps, times, dict(arrays), steps.shape)

    def discardAfter(self, step: int) -> None:
        """Remove the frames later than `step`, with a warning if there are any, for a run that repeats them."""
        self._require_open()
        if self.lastStep is not None and self.lastStep > step:
            warnings.warn(
                f"the run resumes from step {step}, so it replaces the later frames of {self.path}, "
                f"which end at step {self.lastStep}",
                stacklevel=2,
            )
            try:
                self._shorten(step)
            finally:
                self._recover()

    def close(self) -> None:
        """Release the file. Every frame is in it whether or not this is called."""
        file, self._file = self._file, None
        if file is not None and os.getpid() != self._process:
            file.close()  # The file belongs to the process that this one was forked from.
        elif file is not None:
            try:
                self._rollback(closing=True)
            finally:
                release(file)

    def __len__(self) -> int:
        return self._frames

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _require_open(self) -> None:
        if self._file is None:
            raise ValueError(f"the writer of {self.path} is closed")
        if os.getpid() != self._process:
            raise ValueError(f"the writer of {self.path} belongs to the process that opened it")

    def _require_later(self, step: int) -> None:
        if self.lastStep is not None and step <= self.lastStep:
            raise ValueError(f"steps must increase, but step {step} follows step {self.lastStep} in {self.path}")

    def _add(
        self, steps: NDArray[np.int64], times: NDArray[np.float64], arrays: dict[str, Pieces], block: tuple[int, ...]
    ) -> None:
        self._require_open()
        if arrays.keys() != self.description.fields.keys():
            raise ValueError(f"a frame of {self.path} needs {list(self.description.fields)}, not {list(arrays)}")
        self._require_later(steps[0])
        try:
            self._write(steps, times, arrays, block)
            self._frames += len(steps)
            self.lastStep = int(steps[-1])
        except BaseException:
            self._recover()
            raise

    def _recover(self) -> None:
        """Roll back. If even that fails, give up the file, since this writer no longer knows its state."""
        file, self._file = self._file, None
        try:
            self._rollback()
            self._file = file
        except OSError as error:
            raise write_failure(error, self.path, self._frames) from error
        finally:
            if file is not self._file and file is not None:
                release(file)

    def _convert(self, name: str, array: Any, shape: tuple[int, ...], any_length: bool = False) -> NDArray[Any]:
        """Return a field's data as it is stored, checking that it has `shape`, after a first axis if `any_length`."""
        array = np.asarray(array)
        if array.shape[any_length:] != shape or array.ndim < any_length:
            expected = f"rows of shape {shape}" if any_length else f"the shape {shape}"
            raise ValueError(f"'{name}' of {self.path} must have {expected}, but its shape is {array.shape}")
        stored: NDArray[Any] = array.astype(self._dtypes[name], "C", "same_kind", copy=False)
        if stored is not array and stored.dtype.kind != "f" and not np.array_equal(stored, array):
            raise ValueError(f"'{name}' of {self.path} has values that do not fit in {stored.dtype}")
        return stored

    @abc.abstractmethod
    def _attach(self, file: io.FileIO) -> None:
        """Check that the file has this writer's description, changing nothing unless it has."""

    @abc.abstractmethod
    def _write(
        self, steps: NDArray[np.int64], times: NDArray[np.float64], arrays: dict[str, Pieces], block: tuple[int, ...]
    ) -> None:
        """Store frames. The arrays' shapes start with `block`, which is empty for a single frame."""

    @abc.abstractmethod
    def _rollback(self, closing: bool = False) -> None:
        """Drop whatever follows the last whole frame, and bring the frame count and last step up to date."""

    @abc.abstractmethod
    def _shorten(self, step: int) -> None:
        """Drop the frames later than `step`. A rollback follows."""


class FrameWriter(Writer):
    """Writes frames to an HDF5 file that stays readable at every instant, even if the process is killed.

    Parameters
    ----------
    path
        The file. It is locked against other writers until ``close``.
    description
        What it holds.
    overwrite
        Whether to replace an existing file. The new one keeps its permissions.
    append
        Whether to continue an existing file, which must have the same description. A missing one is created.

    Raises
    ------
    FileExistsError
        If the file exists, and neither ``overwrite`` nor ``append`` is set.
    BlockingIOError
        If another writer has it.
    ValueError
        If it is to be continued but has another description or, as FileFormatError, is damaged or has been edited.
    """

    def __init__(
        self, path: PathLike, description: Description, *, overwrite: bool = False, append: bool = False
    ) -> None:
        if not description.fields or description.fields.keys() & {"steps", "times", "ranges"}:
            raise ValueError(f"a file needs fields other than steps, times and ranges, not {list(description.fields)}")
        super().__init__(path, description, build_skeleton(description), overwrite, append)

    def _attach(self, file: io.FileIO) -> None:
        view, stored = open_snapshot(self.path)
        with view:
            require_same(self.path, stored.summary(), self.description.summary())
            self._store = GrowingFile(file, view, stored, self.path)

    def _write(
        self, steps: NDArray[np.int64], times: NDArray[np.float64], arrays: dict[str, Pieces], block: tuple[int, ...]
    ) -> None:
        columns = self._store.columns
        ranges = {}
        for name, field in self.description.fields.items():
            data, column = arrays[name], columns[name]
            if field.ragged:
                rows = self._write_pieces(name, data if isinstance(data, Iterator) else iter([data]), field.shape)
                ranges[name] = (column.rows, column.rows + rows)
                column.rows += rows
            elif isinstance(data, Iterator) and field.shape and not block:
                self._write_row(name, data, field.shape)
                column.rows += 1
            else:
                self._write_rows(name, self._convert(name, data, block + field.shape), len(steps))
        if ranges:
            if len(set(ranges.values())) > 1:
                lengths = {name: stop - start for name, (start, stop) in ranges.items()}
                raise ValueError(f"the ragged fields of a frame must have one length, not {lengths}")
            self._write_rows("ranges", np.array(ranges.popitem()[1], np.int64), 1)
        self._write_rows("times", times, len(steps))
        self._write_rows("steps", steps, len(steps))
        try:
            self._store.commit()
        except OSError as error:
            raise write_failure(error, self.path, self._frames) from error

    def _append_lent(self, step: int, time: float, name: str, lend: Lender) -> None:
        """All that is written before the commit lies beyond the datasets' lengths, so most of it can go first."""
        self._require_open()
        self._require_later(step)
        columns = self._store.columns
        column = columns[name]

        def prepare() -> None:
            columns["times"].write_bytes(_TIME.pack(time))
            columns["steps"].write_bytes(_STEP.pack(step))
            column.make_room()

        def write(data: memoryview) -> None:
            if len(data) != column.row_bytes:
                raise ValueError(f"'{name}' of {self.path} must have {column.row_bytes} bytes, not {len(data)}")
            column.write_bytes(data)

        try:
            lend(prepare, write)
            for each in columns.values():
                each.rows += 1
            self._store.commit()
            self._frames += 1
            self.lastStep = step
        except BaseException as error:
            self._recover()
            if isinstance(error, OSError):
                raise write_failure(error, self.path, self._frames) from error
            raise

    def _write_row(self, name: str, pieces: Iterator[ArrayLike], shape: tuple[int, ...]) -> None:
        length = self._write_pieces(name, pieces, shape[1:])
        if length != shape[0]:
            raise ValueError(f"the pieces of '{name}' must add up to {shape[0]} entries, not {length}")

    def _write_pieces(self, name: str, pieces: Iterator[ArrayLike], shape: tuple[int, ...]) -> int:
        length = 0
        for piece in pieces:
            array = self._convert(name, piece, shape, any_length=True)
            self._write_rows(name, array, 0)
            length += len(array)
        return length

    def _write_rows(self, name: str, array: NDArray[Any], rows: int) -> None:
        column = self._store.columns[name]
        try:
            column.write(array)
        except OSError as error:
            raise write_failure(error, self.path, self._frames) from error
        column.rows += rows

    def _rollback(self, closing: bool = False) -> None:
        self._store.rollback(headroom=not closing)
        self._frames = self._store.columns["steps"].rows
        self.lastStep = self._step(self._frames - 1) if self._frames else None

    def _shorten(self, step: int) -> None:
        frames = bisect.bisect_right(range(self._frames), step, key=self._step)
        columns = self._store.columns
        ragged_rows = int(np.frombuffer(columns["ranges"].read(frames), np.int64)[0]) if "ranges" in columns else 0
        datasets = self.description.datasets()
        self._store.shorten({name: ragged_rows if field.ragged else frames for name, field in datasets.items()})

    def _step(self, frame: int) -> int:
        return int.from_bytes(self._store.columns["steps"].read(frame), "little", signed=True)
