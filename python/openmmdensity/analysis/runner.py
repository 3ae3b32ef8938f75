"""The frame loop, which every analysis of a trajectory goes through."""

import contextlib
import os
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from .. import files
from ..core.inputs import InputError
from ..files.output import PathLike
from ..trajectory.trajectory import Trajectory
from .jobs import Job, Result, Task
from .local import ThisProcess
from .outputs import FRAMES, Output, Outputs
from .store import FrameStore, SumStore

if TYPE_CHECKING:
    import distributed

    from .cluster import Cluster

Answer = TypeVar("Answer")

_NUMBER = re.compile(r"\d[\d.e+-]*")


class Runner:
    """Runs jobs. TrajectoryAnalyzer, which documents the arguments, adds a method for each job."""

    def __init__(
        self,
        platform: str | None = None,
        properties: Mapping[str, object] | None = None,
        *,
        client: "distributed.Client | None" = None,
        progress: bool = False,
        wait: bool = True,
    ) -> None:
        self._progress = progress
        if client is None:
            self._workers: ThisProcess | Cluster = ThisProcess(platform, properties or {})
        else:
            from . import cluster

            self._workers = cluster.Cluster(client, platform, properties or {})
        if wait:
            _ = self.platform

    @property
    def platform(self) -> str:
        """The name of the platform in use."""
        return self._workers.platform

    def _run(
        self,
        trajectory: Trajectory,
        job: Job,
        outputs: Sequence[Output],
        overwrite: bool,
        resume: bool,
        answer: Callable[[Any], Answer] | None = None,
        inputs: Sequence[PathLike | None] = (),
    ) -> Answer | None:
        """Computes the frames that are missing, writes the outputs, and returns `answer` of the result file.

        It returns None if a resumed run finds its work finished. `inputs` are the files that the job has read apart
        from the trajectory, which no output may replace. If no output is wanted, the results wait in a temporary file.
        """
        with contextlib.ExitStack() as stack:
            is_kept = any(output.path is not None for output in outputs)
            if not is_kept:
                if resume:
                    raise InputError("there is no output file for resume=True to continue")
                outputs = [Output(os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "run.h5"), FRAMES)]
            wanted = Outputs(outputs, [*trajectory.paths, *filter(None, inputs)], overwrite, resume)
            if wanted.is_finished:
                warnings.warn(f"{wanted.name} has no unfinished run to resume, so it is left as it is", stacklevel=3)
                return None

            stack.enter_context(_showing_warnings_once())

            def compute(tasks: Iterable[Task]) -> Iterator[Result]:
                return stack.enter_context(contextlib.closing(self._workers.compute(trajectory, job, tasks)))

            with contextlib.closing((SumStore if job.summed else FrameStore)(wanted, trajectory, job)) as store:
                if wanted.resumes:
                    store.resume(compute)
                store.require_room()
                try:
                    with self._show_progress(store.saved, len(trajectory)) as progress:
                        store.fill(compute(job.list_tasks(trajectory, trajectory.frames[store.saved :])), progress)
                    with files.load(store.path) as file:
                        found = None if answer is None else answer(file)
                        wanted.export(file)
                    wanted.hand_over()
                except BaseException as error:
                    if is_kept and store.saved:
                        error.add_note(f"{store.path} has the first {store.saved} frames, and resume=True continues it")
                    raise
            wanted.end()
            return found

    @contextlib.contextmanager
    def _show_progress(self, done: int, total: int) -> Iterator[Callable[[int], object]]:
        """Gives a function to call with the number of frames done."""
        if not (self._progress and sys.stderr.isatty()):
            yield lambda _: None
            return
        from tqdm import tqdm

        with tqdm(initial=done, total=total, unit="frame", leave=False) as bar:
            yield lambda done: bar.update(done - bar.n)


@contextlib.contextmanager
def _showing_warnings_once() -> Iterator[None]:
    """Drops the warnings that differ from an earlier one only in their numbers, as those of each batch do."""
    show, shown = warnings.showwarning, set()

    def show_once(message: Warning | str, *details: Any) -> None:
        if (key := _NUMBER.sub("", str(message))) not in shown:
            shown.add(key)
            show(message, *details)

    warnings.showwarning = show_once  # type: ignore[assignment]
    try:
        yield
    finally:
        warnings.showwarning = show
