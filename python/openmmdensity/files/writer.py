"""Writing frames to a result file."""

import abc
import bisect
import io
import operator
import os
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._binary import swig
from ..core.inputs import PathLike
from .checks import LARGEST_CHECKED, SEED, Sums
from .description import Description, require_same
from .growing import GrowingFile, build_skeleton
from .output import name_aside, open_output, release, write_failure
from .reduce import BLOCK
from .snapshot import open_snapshot

Pieces = ArrayLike | Iterator[ArrayLike]


class Rows(NamedTuple):
    """Some frames of a file."""

    steps: NDArray[np.int64]
    #: In ps.
    times: NDArray[np.float64]
    #: Each field's rows. For a single frame, an iterator may give the pieces of its row, or of its ragged rows.
    arrays: dict[str, Any]
    #: The number of ragged rows in each frame, if there are several frames.
    lengths: NDArray[np.int64] | None = None
    #: For each frame, a sum of the coordinates that it was made from.
    witnesses: Sums | None = None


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
        fields = self.description.fields
        for name, array in arrays.items():
            if name in fields and not fields[name].ragged and not isinstance(array, Iterator):
                arrays[name] = self._convert(name, array, fields[name].shape)[None]
        self.write(Rows(np.array([operator.index(step)], np.int64), np.array([time], np.float64), arrays))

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
            self.write(Rows(steps, times, dict(arrays)))

    def write(self, rows: Rows) -> None:
        """Add some frames, all or none."""
        self._require_open()
        if rows.arrays.keys() != self.description.fields.keys():
            raise ValueError(f"a frame of {self.path} needs {list(self.description.fields)}, not {list(rows.arrays)}")
        if self.lastStep is not None and rows.steps[0] <= self.lastStep:
            raise ValueError(
                f"steps must increase, but step {rows.steps[0]} follows step {self.lastStep} in {self.path}"
            )
        try:
            self._write(rows)
            self._frames += len(rows.steps)
            self.lastStep = int(rows.steps[-1])
        except BaseException as error:
            self._recover()
            if isinstance(error, OSError) and error.errno:
                raise write_failure(error, self.path, self._frames) from error
            raise

    def discardAfter(self, step: int) -> None:
        """Move the frames later than `step` to a file of their own, with a warning, for a run that repeats them."""
        self._require_open()
        if self.lastStep is not None and self.lastStep > step:
            aside = name_aside(self.path)
            warnings.warn(
                f"the run resumes from step {step}, so the later frames of {self.path}, which end at step "
                f"{self.lastStep}, move to {aside}",
                stacklevel=2,
            )
            try:
                self._shorten(step, aside)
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
    def _write(self, rows: Rows) -> None:
        """Store frames."""

    @abc.abstractmethod
    def _rollback(self, closing: bool = False) -> None:
        """Drop whatever follows the last whole frame, and bring the frame count and last step up to date."""

    @abc.abstractmethod
    def _shorten(self, step: int, aside: str) -> None:
        """Copy the frames later than `step` to a new file, and drop them. A rollback follows."""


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
        if not description.fields or description.fields.keys() & {"steps", "times", "ranges", "checks"}:
            raise ValueError(
                f"a file needs fields other than steps, times, ranges and checks, not {list(description.fields)}"
            )
        super().__init__(path, description, build_skeleton(description), overwrite, append)

    def sync(self) -> None:
        """Wait until the frames are on the disk, and so safe from a power cut."""
        os.fdatasync(self._store.descriptor)

    def _attach(self, file: io.FileIO) -> None:
        view, stored = open_snapshot(self.path)
        with view:
            require_same(self.path, stored.summary(), self.description.summary())
            self._store = GrowingFile(file, view, stored, self.path)

    def _write(self, rows: Rows) -> None:
        columns, count = self._store.columns, len(rows.steps)
        checks, added, size = np.array([(SEED, 0)], np.uint64).repeat(count, 0), {}, 0

        def store(name: str, array: Any, lengths: Any = None) -> None:
            nonlocal size
            columns[name].write(array)
            swig.addBitSums(array, lengths, checks, False)
            size += array.nbytes

        for name, field in self.description.fields.items():
            data = rows.arrays[name]
            if isinstance(data, Iterator) or (field.ragged and rows.lengths is None):
                length = 0
                for piece in data if isinstance(data, Iterator) else [data]:
                    piece = self._convert(name, piece, field.shape[not field.ragged :], any_length=True)
                    store(name, piece, np.array([len(piece)]))
                    length += len(piece)
                if not field.ragged and field.shape[:1] != (length,):
                    raise ValueError(
                        f"the pieces of '{name}' must add up to {sum(field.shape[:1])} entries, not {length}"
                    )
            else:
                length = int(rows.lengths.sum()) if field.ragged and rows.lengths is not None else count
                store(name, self._convert(name, data, (length, *field.shape)), rows.lengths if field.ragged else None)
            if field.ragged:
                added[name] = length
        if added:
            if len(set(added.values())) > 1:
                raise ValueError(f"the ragged fields of a frame must have one length, not {added}")
            name = next(iter(added))
            lengths = np.array([added[name]]) if rows.lengths is None else rows.lengths
            ranges = (lengths.cumsum() + columns[name].rows).repeat(2).reshape(count, 2)
            ranges[:, 0] -= lengths
            store("ranges", ranges)
        store("times", rows.times)
        store("steps", rows.steps)
        if "checks" in columns:
            if size > count * LARGEST_CHECKED:
                self.sync()
                checks[:, 0] = SEED
            if rows.witnesses is not None:
                checks[:, 1] = rows.witnesses
            columns["checks"].write(checks)
        for name, column in columns.items():
            column.rows += added.get(name, count)
        self._store.commit()

    def _rollback(self, closing: bool = False) -> None:
        self._store.rollback(headroom=not closing)
        self._frames = self._store.columns["steps"].rows
        self.lastStep = self._step(self._frames - 1) if self._frames else None

    def _shorten(self, step: int, aside: str) -> None:
        frames = bisect.bisect_right(range(self._frames), step, key=self._step)
        view, _ = open_snapshot(self.path, verify=False)
        with view, FrameWriter(aside, self.description) as copy:
            size = max(1, 8 * BLOCK * self._frames // os.path.getsize(self.path))
            for start in range(frames, self._frames, size):
                copy.write(self._read(view, slice(start, start + size)))
            copy.sync()
        columns = self._store.columns
        ragged_rows = int(np.frombuffer(columns["ranges"].read(frames), np.int64)[0]) if "ranges" in columns else 0
        is_ragged = {name: field.ragged for name, field in self.description.fields.items()}
        self._store.shorten({name: ragged_rows if is_ragged.get(name) else frames for name in columns})

    def _read(self, view: Any, frames: slice) -> Rows:
        ranges = view["ranges"][frames] if "ranges" in view else None
        ragged = None if ranges is None else slice(ranges[0, 0], ranges[-1, 1])
        arrays = {name: view[name][ragged if each.ragged else frames] for name, each in self.description.fields.items()}
        return Rows(
            view["steps"][frames], view["times"][frames], arrays, None if ranges is None else np.diff(ranges)[:, 0]
        )

    def _step(self, frame: int) -> int:
        return int.from_bytes(self._store.columns["steps"].read(frame), "little", signed=True)
