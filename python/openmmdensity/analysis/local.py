"""Running a job's tasks in this process, as a Cluster does on its workers.

The caller's thread computes and stores. Meanwhile one other thread opens the platform, which takes a GPU a good part
of a second, and one reads the next frames.
"""

import collections
import itertools
from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor

from ..core.analyzer import Analyzer
from ..trajectory.trajectory import Trajectory
from .jobs import Job, Result, Task

_ATOMS_AHEAD = 2**20  # Frames times atoms that are read before their turn: 24 MB.
_MOST_AHEAD = 16  # Tasks.


class ThisProcess:
    """One Analyzer, which starts to open at once."""

    def __init__(self, platform: str | None, properties: Mapping[str, object]) -> None:
        opener = ThreadPoolExecutor(1)
        self._analyzer = opener.submit(Analyzer, platform, properties)
        opener.shutdown(wait=False)

    @property
    def platform(self) -> str:
        """The platform's name. This waits until it is open, and raises if it cannot be."""
        return self._analyzer.result().platform

    def compute(self, trajectory: Trajectory, job: Job, tasks: Iterable[Task]) -> Generator[Result, None, None]:
        """The results of the tasks, in their order."""
        # A Trajectory serves one thread at a time, and these jobs look into it again between their tasks.
        if job.summed or job.selection.followed:
            yield from (job.run(self._analyzer.result(), trajectory, task) for task in tasks)
            return
        batch_size = len(next(job.list_tasks(trajectory, trajectory.frames)).frames) * len(job.selection.read)
        reader = ThreadPoolExecutor(1)
        try:
            reads = ((task, reader.submit(job.read, trajectory, task)) for task in tasks)
            waiting = collections.deque(itertools.islice(reads, min(_ATOMS_AHEAD // batch_size + 1, _MOST_AHEAD)))
            while waiting:
                task, frames = waiting.popleft()
                waiting.extend(itertools.islice(reads, 1))
                yield job.run(self._analyzer.result(), trajectory, task, frames.result())
        finally:
            reader.shutdown(cancel_futures=True)
