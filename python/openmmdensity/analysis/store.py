"""Where a run keeps its frames, so that it can be resumed and never harms earlier output.

Frames always go to an HDF5 result file. That is the output itself if it is a new HDF5 file. Otherwise it is
OUTPUT.partial.h5, which becomes the output, or is converted to it, at the end.
"""

import contextlib
import itertools
import math
import os
import shutil
from collections.abc import Callable, Generator, Iterator

import numpy as np

from .. import files
from .._inputs import InputError
from ..files.publish import require_writable
from ..trajectory import Trajectory
from .jobs import Job, Result, Task

HDF5 = (".h5", ".hdf5")

#: Computes the results of tasks, in their order.
Compute = Callable[[Trajectory, Job, Iterator[Task]], Generator[Result, None, None]]

_SAME_RESULT = 1e-4  # Relative to the largest value; it allows for resuming on another platform.


def partial_path(output: str) -> str:
    """Where the frames wait, unless they go to the output itself."""
    return f"{output}.partial.h5"


class Store:
    """The HDF5 file behind one output."""

    def __init__(self, output: str, overwrite: bool, resume: bool) -> None:
        if overwrite and resume:
            raise InputError("overwrite=True and resume=True contradict each other; use one of them")
        require_writable(output, True)
        self._output = output
        self._partial = partial_path(output)
        self._overwrite = overwrite
        self.is_hdf5 = output.lower().endswith(HDF5)
        exists, unfinished = os.path.exists(output), os.path.exists(self._partial)
        if (unfinished or exists) and not (overwrite or resume):
            problem = f"{self._partial} holds an unfinished run" if unfinished else f"{output} already exists"
            remedy = "resume=True to continue it or " if unfinished or self.is_hdf5 else ""
            raise FileExistsError(f"{problem}; use {remedy}overwrite=True to replace it")
        is_direct = self.is_hdf5 and not unfinished and not (exists and overwrite)
        self.path = output if is_direct else self._partial
        #: Whether there is a run to continue.
        self.resumes = resume and os.path.exists(self.path)
        #: Whether a resumed run finds its converted output there, and so has nothing to do.
        self.is_finished = resume and exists and not self.resumes

    @contextlib.contextmanager
    def filled(
        self, trajectory: Trajectory, job: Job, compute: Compute, progress: Callable[[int], object]
    ) -> Iterator[files.FrameFile]:
        """Computes the missing frames and gives the whole file. Afterwards it becomes the output, or is removed."""
        with contextlib.ExitStack() as stack:
            writer, done = None, 0
            if self.resumes:
                writer = stack.enter_context(files.FrameWriter(self.path, job.description, append=True))
                done = len(writer)
                self._require_same_frames(trajectory, job, compute)
            self._require_room(job.description, len(trajectory) - done, len(trajectory))
            progress(done)
            tasks = job.list_tasks(trajectory, trajectory.frames[done:])
            results = stack.enter_context(contextlib.closing(compute(trajectory, job, tasks)))
            try:
                for result in results:
                    if writer is None:  # Only now, so that bad input leaves no file.
                        new = files.FrameWriter(self.path, job.description, overwrite=self._overwrite)
                        writer = stack.enter_context(new)
                    _write(writer, result, itertools.islice(results, job.parts - 1) if job.parts > 1 else None)
                    progress(len(writer))
                with files.load(self.path) as file:
                    yield file
            except BaseException as error:
                if writer is not None:
                    error.add_note(f"{self.path} has the first {len(writer)} frames, and resume=True continues it")
                raise
        if not self.is_hdf5:
            os.unlink(self.path)
        elif self.path != self._output:
            shutil.move(self.path, os.path.realpath(self._output))

    def _require_same_frames(self, trajectory: Trajectory, job: Job, compute: Compute) -> None:
        """Checks the stored frame numbers, and that the first and last stored frames come out the same again."""
        problem = f"cannot resume {self.path}: it was made from other"
        with files.load(self.path) as file:
            frames = trajectory.frames[: len(file)]
            if not np.array_equal(file.steps, frames):
                raise InputError(f"{problem} frames; use the original trajectories, start, stop and stride")
            rows = sorted({0, len(frames) - 1}) if frames else []
            results = compute(trajectory, job, (Task(frames[row : row + 1], 0) for row in rows))
            for row, result in zip(rows, list(results), strict=True):
                for name, (new,) in result.arrays.items():
                    is_ragged = job.description.fields[name].ragged
                    old = file.frame(row)[name] if is_ragged else getattr(file, name)[row, : len(new)]
                    largest = np.abs(new[np.isfinite(new)]).max(initial=0) if new.dtype.kind == "f" else 0
                    if old.shape != new.shape or not np.allclose(old, new, 0, _SAME_RESULT * largest, equal_nan=True):
                        raise InputError(f"{problem} coordinates: frame {frames[row]} now gives another result")

    def _require_room(self, description: files.Description, missing: int, total: int) -> None:
        fields = [field for field in description.fields.values() if not field.ragged]
        frame = sum(math.prod(field.shape) * np.dtype(field.dtype).itemsize for field in fields)
        needed = frame * (missing if self.is_hdf5 else missing + total)
        free = shutil.disk_usage(os.path.dirname(os.path.realpath(self.path))).free
        if needed > free:
            raise OSError(
                f"{self._output} needs {needed / 1e9:.3g} GB, but its disk has {free / 1e9:.3g} GB free; "
                "select fewer atoms or frames"
            )


def _write(writer: files.Writer, result: Result, later_parts: Iterator[Result] | None) -> None:
    if later_parts is not None:
        (name,) = result.arrays
        pieces = (part.arrays[name][0] for part in itertools.chain([result], later_parts))
        writer.append(result.frames[0], result.times[0], **{name: pieces})
    elif any(field.ragged for field in writer.description.fields.values()):
        for row, frame in enumerate(result.frames):
            writer.append(frame, result.times[row], **{name: rows[row] for name, rows in result.arrays.items()})
    else:
        writer.extend(result.frames, result.times, **result.arrays)
