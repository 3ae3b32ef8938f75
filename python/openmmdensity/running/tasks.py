"""A Trajectory's frames as tasks for an analysis, and running those in this process."""

import contextlib
import itertools
from collections.abc import Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ..core.analyzer import Analyzer
from ..core.threads import map_ahead
from ..files.writer import Rows
from ..trajectory.trajectory import Trajectory
from .analysis import Analysis
from .loop import FrameLoop, Work, find_witnesses

_BATCHES_AHEAD = 2


class Task(NamedTuple):
    """Some frames, or one part of a frame."""

    frames: range
    part: int = 0


class Reader:
    """Cuts the frames of a Trajectory into tasks, and reads those."""

    def __init__(self, trajectory: Trajectory, analysis: Analysis) -> None:
        self.trajectory, self.analysis = trajectory, analysis
        self._last: Work | None = None

    def list_tasks(self, frames: range) -> Iterator[Task]:
        """The tasks for these frames, in the order of their results in the file."""
        analysis = self.analysis
        if analysis.parts > 1 or analysis.is_slow:
            return (Task(range(frame, frame + 1), part) for frame in frames for part in range(analysis.parts))
        return map(Task, self.trajectory.split(len(analysis.selection.read) * analysis.weight, frames))

    def read(self, task: Task) -> Work:
        """The frames of a task. The parts of a frame read it once."""
        work, selection = self._last, self.analysis.selection
        if work is None or work.batch.frames != task.frames:
            batch = self.trajectory.read(selection.read, task.frames, selection.periodic, solute=selection.is_solute)
            if selection.whole is not None:
                solute = self.trajectory.read(selection.whole, task.frames, False, solute=True)
                batch.positions[:, selection.rows(selection.whole)] = solute.positions
            work = Work(batch, 0, find_witnesses(batch))
        self._last = work if self.analysis.parts > 1 else None
        return work._replace(part=task.part)

    def read_sound(self, task: Task) -> tuple[list[Work], Exception | None]:
        """The frames of a task up to the first that cannot be read, and that one's error."""
        try:
            return [self.read(task)], None
        except ValueError as error:
            if len(task.frames) == 1:
                return [], error
        half = len(task.frames) // 2
        works, failure = self.read_sound(Task(task.frames[:half]))
        later, failure = ([], failure) if failure else self.read_sound(Task(task.frames[half:]))
        return works + later, failure


def unpack(outcomes: Iterable[tuple[list[Work], Exception | None]]) -> Iterator[Work]:
    """The works of `read_sound`, and then its error."""
    for works, error in outcomes:
        yield from works
        if error is not None:
            raise error


class ThisProcess:
    """One Analyzer, which starts to open at once, since a GPU takes a good part of a second for that."""

    def __init__(self, platform: str | None, properties: Mapping[str, object]) -> None:
        opener = ThreadPoolExecutor(1)
        self._analyzer = opener.submit(Analyzer, platform, properties)
        opener.shutdown(wait=False)

    @property
    def platform(self) -> str:
        """The platform's name. This waits until it is open, and raises if it cannot be."""
        return self._analyzer.result().platform

    def compute(self, reader: Reader, tasks: Iterable[Task]) -> Generator[Rows, None, None]:
        """The results of the tasks, in their order. Another thread reads ahead."""
        with contextlib.closing(map_ahead(reader.read_sound, tasks, ahead=_BATCHES_AHEAD)) as outcomes:
            works = unpack(outcomes)
            for first in works:  # The first frames are read while the platform opens.
                yield from FrameLoop(reader.analysis, self._analyzer.result()).run(itertools.chain([first], works))
