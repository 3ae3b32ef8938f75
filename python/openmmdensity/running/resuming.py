"""Telling whether files that exist are those of this very run: of its settings, its frames and its coordinates."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import InputError
from ..files import FrameFile
from ..files.description import require_same
from ..files.writer import Rows
from .store import Store
from .tasks import Reader, Task

_MOST_WITNESSES = 1024  # The frames whose coordinates are compared. They are evenly spread, and include the last.
_SAME_RESULT = 1e-4  # Relative to the largest value; it allows for resuming on another platform.


def require_same_run(
    file: FrameFile, store: Store, reader: Reader, compute: Callable[[Iterable[Task]], Iterator[Rows]]
) -> None:
    """Refuses a file that was not made with these settings from the first frames of this trajectory."""

    def refuse(difference: str) -> InputError:
        return InputError(f"cannot resume {file.path}: it was made from other {difference}")

    require_same(file.path, file.description.summary(), store.description.summary())
    if not len(file):
        return
    stored = range(*file.summedFrames[0]) if reader.analysis.summed else file.steps
    frames = reader.trajectory.frames[: len(stored)]
    if not np.array_equal(stored, frames):
        raise refuse("frames; use the original trajectories, start, stop and stride")
    witnesses = recall_witnesses(file)
    if any(witnesses) and witnesses != read_witnesses(reader, frames):
        raise refuse(f"coordinates than those of frames {frames[0]} to {frames[-1]}")
    # A reporter's file has no witnesses, and settings can reach a result by other ways than the description.
    rows = [] if reader.analysis.summed else sorted({0, len(frames) - 1})
    for row, result in zip(rows, list(compute(Task(frames[row : row + 1]) for row in rows)), strict=True):
        if not np.allclose(file.times[row], result.times[0], 1e-5, 0, equal_nan=True):
            raise refuse(f"times: frame {frames[row]} is at {file.times[row]:g} ps there; see timestep=...")
        for name, new in result.arrays.items():
            is_ragged = file.description.fields[name].ragged
            new = np.asarray(new if is_ragged else new[0])
            # Only the first part of a frame is compared.
            old = getattr(file, name)[row, : len(new)] if reader.analysis.parts > 1 else file.frame(row)[name]
            if not _is_close(old, new):
                raise refuse(f"coordinates: frame {frames[row]} now gives another result")


def recall_witnesses(file: FrameFile) -> list[int]:
    """What `read_witnesses` gave when the file was made. They are 0 if it does not say."""
    if "checks" not in file._file:
        return [0]
    return [int(each) for rows in _sample(range(len(file))) for each in file._file["checks"][_as_slice(rows), 1]]


def read_witnesses(reader: Reader, frames: range) -> list[int]:
    """The witnesses of a sample of these frames, or for a sum the total of all."""
    parts = [frames] if reader.analysis.summed else _sample(frames)
    works = (reader.read(task) for part in parts for task in reader.list_tasks(part) if task.part == 0)
    found = [int(each) for work in works if work.witnesses is not None for each in work.witnesses]
    return [sum(found) % 2**64] if reader.analysis.summed else found


def make_stamp(store: Store, frames: range, witnesses: list[int], options: object) -> int:
    """A number below 10^9 that stands for a run. `options` are those that only its outputs show."""
    run = [store.description.summary(), frames[0], frames[-1], len(frames), witnesses, repr(options)]
    return int(hashlib.sha256(json.dumps(run, sort_keys=True).encode()).hexdigest(), 16) % 10**9


def _sample(frames: range) -> list[range]:
    return [frames[: -1 : -(-len(frames) // _MOST_WITNESSES)], frames[-1:]]


def _as_slice(rows: range) -> slice:
    return slice(rows.start, rows.stop, rows.step)


def _is_close(old: NDArray[Any], new: NDArray[Any]) -> bool:
    largest = np.abs(new[np.isfinite(new)]).max(initial=0) if new.dtype.kind == "f" else 0
    return old.shape == new.shape and np.allclose(old, new, 0, _SAME_RESULT * largest, equal_nan=True)
