"""Jobs: what an analysis computes from a batch of frames.

Each module has a Job, and a function ``analyze`` that makes and runs it, which is a method of TrajectoryAnalyzer.
A job holds only arrays and settings, so that it can be sent to workers.
"""

import abc
from collections.abc import Iterator
from typing import Any, NamedTuple

from ... import files
from ...core.analyzer import Analyzer
from ...core.exclusions import allowing_no_pairs
from ...core.inputs import Floats
from ...trajectory.trajectory import Batch as Frames, Trajectory
from ..selection import Selection

#: An atom's row of a neighbor list counts as this many atoms in the size of a batch.
LIST_WEIGHT = 64


class Task(NamedTuple):
    """A batch of frames, or one part of a frame whose result is too large for memory."""

    frames: range
    part: int


class Batch(NamedTuple):
    """What a job computes from."""

    #: The numbers of the frames.
    frames: range
    #: Of the selection's atoms `read`, in nm, shape (F, N, 3).
    positions: Floats
    #: In nm, shape (F, 3, 3); None unless the Trajectory is periodic.
    boxes: Floats | None
    #: For the Analyzer: particles and, if they are set, sources, groups and radii. They count the atoms `read`.
    arguments: dict[str, Any]
    #: Which of the job's `parts` is wanted.
    part: int


class Result(NamedTuple):
    """What a task gives."""

    frames: range
    times: Floats
    #: What `Job.compute` returned.
    arrays: dict[str, Any]


class Job(abc.ABC):
    """An analysis of some atoms, frame by frame.

    `weight` is the memory that an atom's result takes, in units of the atom's position. It sets the size of a batch.
    """

    #: The file that the results go to.
    description: files.Description
    #: The number of tasks for each frame. With several, the file has one field, of which each gives the next piece.
    parts = 1
    #: Whether only the sum over the frames is kept, as for a map, where every frame's result would fill the disk.
    summed = False

    def __init__(self, selection: Selection, weight: int = 1) -> None:
        self.selection = selection
        self._arguments = selection.for_analyzer()
        self._weight = weight
        self._last: Frames | None = None

    @abc.abstractmethod
    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """For each field of the file, a stack or a list with an entry for each frame, or if `summed` their sum."""

    def list_tasks(self, trajectory: Trajectory, frames: range) -> Iterator[Task]:
        """The tasks for these frames, in the order of their results in the file."""
        if self.parts > 1:
            return (Task(range(frame, frame + 1), part) for frame in frames for part in range(self.parts))
        size = len(self.selection.read) * self._weight
        return (Task(batch, 0) for batch in trajectory.split(size, frames, min(32, 2**18 // max(size, 1))))

    def read(self, trajectory: Trajectory, task: Task) -> Frames:
        """The frames of a task."""
        frames = self._last
        if frames is None or frames.frames != task.frames:
            frames = trajectory.read(self.selection.read, task.frames, bool(trajectory.periodic))
        self._last = frames if self.parts > 1 else None  # The parts of a frame read it once.
        return frames

    def run(self, analyzer: Analyzer, trajectory: Trajectory, task: Task, frames: Frames | None = None) -> Result:
        """Analyses the frames of a task, which it reads unless they are given."""
        frames = frames or self.read(trajectory, task)
        batch = Batch(frames.frames, frames.positions, frames.boxes, self._arguments, task.part)
        arrays = self._follow(analyzer, trajectory, batch) if self.selection.followed else self.compute(analyzer, batch)
        return Result(frames.frames, frames.times, arrays)

    def _follow(self, analyzer: Analyzer, trajectory: Trajectory, batch: Batch) -> dict[str, Any]:
        """Computes the frames one at a time, each with its own atoms."""
        results = []
        for row, frame in enumerate(batch.frames):
            one = slice(row, row + 1)
            boxes = None if batch.boxes is None else batch.boxes[one]
            arguments = batch.arguments | self.selection.choose_in_frame(trajectory, frame)
            with allowing_no_pairs():
                results.append(
                    self.compute(analyzer, Batch(batch.frames[one], batch.positions[one], boxes, arguments, 0))
                )
        return {name: [result[name][0] for result in results] for name in results[0]}
