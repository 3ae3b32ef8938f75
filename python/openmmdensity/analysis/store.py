"""Where a run keeps what it has computed, so that it can be resumed: every frame's results, or their sum."""

import abc
import contextlib
import dataclasses
import itertools
import math
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import files
from ..core.inputs import InputError
from ..files.description import require_same
from ..files.output import temporary_name
from ..trajectory.trajectory import Trajectory
from .jobs import Job, Result, Task
from .outputs import Outputs

#: Computes the results of tasks, in their order.
Compute = Callable[[Iterable[Task]], Iterator[Result]]

_SAME_RESULT = 1e-4  # Relative to the largest value; it allows for resuming on another platform.
_SAVE_SECONDS = 30.0  # A kill loses at most this much of a sum.
_WITNESS_ATOMS = 64


class Store(abc.ABC):
    """The HDF5 file behind a run. It is made only once there is a result, so that bad input leaves no file."""

    def __init__(self, outputs: Outputs, trajectory: Trajectory, job: Job, description: files.Description) -> None:
        self.path = outputs.store
        #: The number of frames that the file holds, or is the sum of.
        self.saved = 0
        self._outputs, self._trajectory, self._job, self._description = outputs, trajectory, job, description
        self._writer: files.FrameWriter | None = None

    def resume(self, compute: Compute) -> None:
        """Takes over the file of an earlier run, unless that had other settings or frames."""
        last = None
        if os.path.getsize(self.path):  # An empty file, as mktemp makes, is a run that has not started.
            with files.load(self.path) as file:
                require_same(self.path, file.description.summary(), self._description.summary())
                self._adopt(file, compute)
                last = int(file.steps[-1]) if len(file) else None
        self._outputs.begin()
        self._writer = files.FrameWriter(self.path, self._description, append=True)
        if self._writer.lastStep != last:
            raise BlockingIOError(f"{self.path} has just been changed by another writer")

    def require_room(self) -> None:
        """Refuses a run whose results, as far as their size is known, would not fit on the disk."""
        fields = [field for field in self._description.fields.values() if not field.ragged]
        needed = self._rows_to_write() * sum(math.prod(each.shape) * np.dtype(each.dtype).itemsize for each in fields)
        free = shutil.disk_usage(os.path.dirname(os.path.realpath(self.path))).free
        if needed > free:
            raise OSError(
                f"{self._outputs.name} needs {needed / 1e9:.3g} GB, but its disk has {free / 1e9:.3g} GB free; "
                "select fewer atoms or frames"
            )

    @abc.abstractmethod
    def fill(self, results: Iterator[Result], progress: Callable[[int], object]) -> None:
        """Stores the results of the missing frames, and tells `progress` how many frames are done."""

    def close(self) -> None:
        """Releases the file."""
        if self._writer is not None:
            self._writer.close()

    def _open(self) -> files.FrameWriter:
        if self._writer is None:
            self._writer = files.FrameWriter(self.path, self._description, overwrite=self._outputs.overwrite)
            self._outputs.begin()
        return self._writer

    def _refuse(self, difference: str) -> InputError:
        return InputError(f"cannot resume {self.path}: it was made from other {difference}")

    def _require_frames(self, stored: Any, count: int) -> range:
        frames = self._trajectory.frames[:count]
        if not np.array_equal(stored, frames):
            raise self._refuse("frames; use the original trajectories, start, stop and stride")
        return frames

    @abc.abstractmethod
    def _adopt(self, file: files.FrameFile, compute: Compute) -> None:
        """Checks that the file was made from the first frames of this trajectory, and sets `saved`."""

    @abc.abstractmethod
    def _rows_to_write(self) -> int:
        """How many rows of the file's fields the run will put on the disk, those of converted copies included."""


class FrameStore(Store):
    """Has a row for each frame."""

    def __init__(self, outputs: Outputs, trajectory: Trajectory, job: Job) -> None:
        super().__init__(outputs, trajectory, job, job.description)

    def fill(self, results: Iterator[Result], progress: Callable[[int], object]) -> None:
        """Appends each result as it comes."""
        is_ragged = any(field.ragged for field in self._description.fields.values())
        for result in results:
            writer, (frames, times, arrays) = self._open(), result
            try:
                if self._job.parts > 1:
                    (name,) = arrays
                    parts = itertools.chain([result], itertools.islice(results, self._job.parts - 1))
                    writer.append(frames[0], times[0], **{name: (part.arrays[name][0] for part in parts)})
                elif is_ragged:
                    for row, frame in enumerate(frames):
                        writer.append(frame, times[row], **{name: rows[row] for name, rows in arrays.items()})
                else:
                    writer.extend(frames, times, **arrays)
            finally:
                self.saved = len(writer)
            progress(self.saved)

    def _adopt(self, file: files.FrameFile, compute: Compute) -> None:
        """The first and last stored frames must come out the same again."""
        frames = self._require_frames(file.steps, len(file))
        rows = sorted({0, len(frames) - 1}) if frames else []
        results = list(compute(Task(frames[row : row + 1], 0) for row in rows))
        for row, result in zip(rows, results, strict=True):
            for name, (new,) in result.arrays.items():
                # Only the first part of a frame is compared.
                old = getattr(file, name)[row, : len(new)] if self._job.parts > 1 else file.frame(row)[name]
                if not _is_close(old, np.asarray(new)):
                    raise self._refuse(f"coordinates: frame {frames[row]} now gives another result")
        self.saved = len(file)

    def _rows_to_write(self) -> int:
        return len(self._trajectory) * (1 if self._outputs.keeps_frames else 2) - self.saved


class SumStore(Store):
    """Has one row, which is replaced from time to time: the sums, and which frames they are of.

    "summedFrames" is the start, stop and step of their range, and "witness" has some positions of the first and last.
    """

    def __init__(self, outputs: Outputs, trajectory: Trajectory, job: Job) -> None:
        witness = files.Field("float64", (2, min(_WITNESS_ATOMS, len(job.selection.read)), 3), "nm")
        fields = job.description.fields | {"summedFrames": files.Field("int64", (3,)), "witness": witness}
        super().__init__(outputs, trajectory, job, dataclasses.replace(job.description, fields=fields))
        self._sums = {name: np.zeros(field.shape, field.dtype) for name, field in job.description.fields.items()}

    def fill(self, results: Iterator[Result], progress: Callable[[int], object]) -> None:
        """Adds up the results. The sums are saved at the end, or when anything but a kill stops the run."""
        state = self._sums, self.saved, math.nan
        due = time.monotonic() + _SAVE_SECONDS
        try:
            for result in results:
                sums, done, _ = state
                # One assignment, so that Ctrl-C cannot leave a sum without its count.
                state = (
                    {name: sums[name] + result.arrays[name] for name in sums},
                    done + len(result.frames),
                    result.times[-1],
                )
                progress(state[1])
                if time.monotonic() > due:
                    self._save(*state)
                    due = time.monotonic() + _SAVE_SECONDS
        finally:
            if state[1] > self.saved:
                self._save(*state)

    def _save(self, sums: dict[str, NDArray[Any]], done: int, last_time: float) -> None:
        frames = self._trajectory.frames[:done]
        row = sums | {
            "summedFrames": np.array([frames[0], frames[-1] + 1, frames.step]),
            "witness": self._witness(frames),
        }
        earlier, temporary = self._open(), temporary_name(self.path)
        try:
            writer = files.FrameWriter(temporary, self._description)
            writer.append(frames[-1], last_time, **row)
            os.replace(temporary, self.path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(temporary)
        self._writer, self.saved = writer, done
        earlier.close()

    def _witness(self, frames: range) -> NDArray[Any]:
        atoms = self._job.selection.read
        rows = np.linspace(0, len(atoms) - 1, self._description.fields["witness"].shape[1]).astype(int)
        return np.array([self._trajectory.read(atoms, one).positions[0, rows] for one in (frames[:1], frames[-1:])])

    def _adopt(self, file: files.FrameFile, compute: Compute) -> None:
        if len(file):
            row = file.frame(0)
            summed = range(*row["summedFrames"])
            frames = self._require_frames(summed, len(summed))
            if not _is_close(row["witness"], self._witness(frames)):
                raise self._refuse(f"coordinates: frame {frames[0]} or {frames[-1]} has changed")
            self._sums, self.saved = {name: row[name] for name in self._sums}, len(frames)

    def _rows_to_write(self) -> int:
        return 2


def summed_mean(file: files.FrameFile, name: str) -> NDArray[np.float64]:
    """The mean of a field over the frames, from the file of a SumStore."""
    return np.asarray(getattr(file, name)[0] / len(range(*file.summedFrames[0])))


def _is_close(old: NDArray[Any], new: NDArray[Any]) -> bool:
    largest = np.abs(new[np.isfinite(new)]).max(initial=0) if new.dtype.kind == "f" else 0
    return old.shape == new.shape and np.allclose(old, new, 0, _SAME_RESULT * largest, equal_nan=True)
