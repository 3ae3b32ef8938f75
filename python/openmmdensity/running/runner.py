"""Running an analysis on a Trajectory, into its outputs: the base of TrajectoryAnalyzer, and its methods."""

import contextlib
import inspect
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar, Generic, ParamSpec, TypeVar

import numpy as np

from ..core.inputs import InputError, PathLike
from ..core.threads import consume_behind
from ..files import FrameFile, Table
from ..files.reader import open_file
from ..files.writer import Rows
from ..trajectory.trajectory import Trajectory
from .analysis import Analysis
from .interrupts import keeping_interrupts
from .options import Flag, Option, Options, document, option, required
from .outputs import FRAMES, Output, Outputs
from .resuming import make_stamp, read_witnesses, recall_witnesses, require_same_run
from .sources import FileSource
from .store import Store, make_store
from .tasks import Reader, Task, ThisProcess

if TYPE_CHECKING:
    import distributed

    from .workers import Workers

Answer = TypeVar("Answer")
Arguments = ParamSpec("Arguments")


class Runner:
    """Where tasks are computed. TrajectoryAnalyzer, which documents the arguments, adds a method for each analysis."""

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
        self._workers: ThisProcess | Workers
        if client is None:
            self._workers = ThisProcess(platform, properties or {})
        else:
            from . import workers

            given: Any = client
            is_own = isinstance(given, workers.Workers)
            self._workers = given if is_own else workers.DaskWorkers(given, platform, properties or {})
        if wait:
            _ = self.platform

    @property
    def platform(self) -> str:
        """The name of the platform in use."""
        return self._workers.platform


def _output_option() -> PathLike | None:
    return option(None, "a file for the result", flags=[Flag("-o --output", "", "OUT")])


class Run(Options, Generic[Answer]):
    """A call of a method of TrajectoryAnalyzer. Its class has an Analysis as its first base, and so both's options."""

    #: That of the method, if it is not that of the module.
    method_name: ClassVar[str] = ""

    #: Whether `execute` found that an earlier run had done all.
    was_finished = False

    runner: Runner
    trajectory: Trajectory = required("the frames")
    _: KW_ONLY
    output: PathLike | None = _output_option()
    summary: PathLike | None = option(None, "a file for the table that sums up the frames (.csv)", "FILE")
    series: PathLike | None = option(None, "a file for a table with a row for each frame (.csv)", "FILE")
    plot: PathLike | None = option(None, "a file for a picture (.png, .pdf, .svg, .jpg)", "FILE")
    overwrite: bool = option(False, "replace existing output, once the new is complete")
    resume: bool = option(False, "continue an interrupted run of the same analysis")

    @classmethod
    def get_definition(cls) -> type[Analysis]:
        """The class of the analysis."""
        return next(base for base in cls.__bases__ if issubclass(base, Analysis))

    @classmethod
    def list_options(cls) -> dict[str, tuple[Any, Option]]:
        options = super().list_options()
        if issubclass(cls, Analysis):
            options["output"] = None, options["output"][1]._replace(help=f"a file for {cls.output_help}")
        return options

    def prepare_analysis(self) -> Any:
        """The analysis, ready to compute."""
        analysis = self.get_definition().copy_from(self)
        analysis.wanted = {name: getattr(self, name) for name in ("output", "summary", "series", "plot")}
        analysis = analysis.specialize()
        analysis.prepare(FileSource(self.trajectory))
        return analysis

    def find_answer(self, analysis: Any) -> Callable[[Any], Any] | None:
        """What makes the method's result of the finished file, if it has one."""
        return None if analysis.summed or (analysis.is_for_frames and self.output is not None) else analysis.tabulate

    def execute(self, analysis: Analysis, answer: Callable[[Any], Any] | None) -> Any:
        """Computes the frames that are missing, writes the outputs, and returns `answer` of the result file.

        It returns None if a resumed run finds its work finished. If no output is wanted, the results wait in a
        temporary file.
        """
        trajectory, reader = self.trajectory, Reader(self.trajectory, analysis)
        wanted = [each for each in analysis.list_outputs(trajectory) if each.path is not None]
        with contextlib.ExitStack() as stack:
            stack.enter_context(keeping_interrupts())
            if self.resume and not wanted:
                raise InputError("there is no output file for resume=True to continue")
            scratch = [] if wanted else [Output(f"{stack.enter_context(tempfile.TemporaryDirectory())}/run.h5", FRAMES)]
            outputs = Outputs(wanted + scratch, [*trajectory.paths, *analysis.inputs], self.overwrite, self.resume)
            store = stack.enter_context(
                contextlib.closing(make_store(outputs.store, analysis, self.overwrite, outputs.begin))
            )
            if outputs.is_finished:
                outputs.require_stamp(self._stamp(store, read_witnesses(reader, trajectory.frames)))
                self.was_finished = True
                return None

            def compute(tasks: Iterable[Task]) -> Iterator[Rows]:
                return stack.enter_context(contextlib.closing(self.runner._workers.compute(reader, tasks)))

            if outputs.resumes:
                _resume(store, reader, compute)
            _require_room(
                store, outputs, 2 if analysis.summed else len(trajectory) * (2 - outputs.keeps_frames) - len(store)
            )
            try:
                with self._show_progress(len(store)) as progress:
                    results = compute(reader.list_tasks(trajectory.frames[len(store) :]))
                    consume_behind(lambda ready: store.fill(ready, progress), results)
                with open_file(store.path, verify=False) as file:
                    found = None if answer is None else answer(file)
                    outputs.export(file, self._stamp(store, recall_witnesses(file)))
                outputs.hand_over()
            except BaseException as error:
                if wanted and len(store):
                    error.add_note(f"{store.path} has the first {len(store)} frames, and resume=True continues it")
                raise
            store.close()
            outputs.end()
            return found

    def _stamp(self, store: Store, witnesses: list[int]) -> int:
        plain = {name: getattr(self, name) for name in self.get_definition().list_options()}
        numbers = {name: value for name, value in plain.items() if isinstance(value, int | float)}
        return make_stamp(store, self.trajectory.frames, witnesses, (numbers, self.trajectory._timestep))

    @contextlib.contextmanager
    def _show_progress(self, done: int) -> Iterator[Callable[[int], object]]:
        """Gives a function to call with the number of frames done."""
        if not (self.runner._progress and sys.stderr.isatty()):
            yield lambda _: None
            return
        from tqdm import tqdm

        with tqdm(initial=done, total=len(self.trajectory), unit="frame", leave=False) as bar:
            yield lambda done: bar.update(done - bar.n)


class FrameRun(Run[Table]):
    """The call of an analysis that is for its frames, whose output therefore comes first."""

    output: PathLike | None = _output_option()


def _resume(store: Store, reader: Reader, compute: Callable[[Iterable[Task]], Iterator[Rows]]) -> None:
    last = None
    if os.path.getsize(store.path):  # An empty file, as mktemp makes, is a run that has not started.
        file: FrameFile
        with open_file(store.path) as file:
            require_same_run(file, store, reader, compute)
            last = int(file.steps[-1]) if len(file) else None
    if store.open(append=True).lastStep != last:
        raise BlockingIOError(f"{store.path} has just been changed by another writer")


def _require_room(store: Store, outputs: Outputs, rows: int) -> None:
    """Refuses a run whose results, as far as their size is known, would not fit on the disk."""
    fields = [field for field in store.description.fields.values() if not field.ragged]
    needed = rows * sum(math.prod(each.shape) * np.dtype(each.dtype).itemsize for each in fields)
    free = shutil.disk_usage(os.path.dirname(os.path.realpath(store.path))).free
    if needed > free:
        raise OSError(
            f"{outputs.name} needs {needed / 1e9:.3g} GB, but its disk has {free / 1e9:.3g} GB free; "
            "select fewer atoms or frames"
        )


def make_method(kind: Callable[Arguments, Run[Answer]]) -> Callable[Arguments, Answer | None]:
    """The method of TrajectoryAnalyzer that makes such a call."""

    def method(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer | None:
        run = kind(*arguments, **keywords)
        analysis = run.prepare_analysis()
        answer: Answer | None = run.execute(analysis, run.find_answer(analysis))
        return answer

    own: Any = kind
    definition, options = own.get_definition(), own.list_options()
    runner, *others = inspect.signature(kind).parameters.values()
    returned = next(base for base in own.__orig_bases__ if base is not definition)
    returns = getattr(returned, "__args__", [Table])[0] | None
    signature = inspect.Signature(
        [runner.replace(name="self", annotation=runner.empty), *others], return_annotation=returns
    )
    vars(method)["__signature__"] = signature
    method.__annotations__ = {each.name: each.annotation for each in others} | {"return": returns}
    method.__doc__ = document(definition.about, options)
    return method
