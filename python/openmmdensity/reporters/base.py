"""What the reporters share: the schedule of reports, and the life of the file."""

import abc
import itertools
import os
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Self, TypeAlias, TypedDict

from numpy.typing import ArrayLike
from openmm import Context, State

from .. import files
from ..core.inputs import InputError, as_integer
from ..files.formats import writer_class
from ..files.output import PathLike
from .background import Background

if TYPE_CHECKING:
    from openmm import app

#: One frame: an array for each field of the file.
Frame: TypeAlias = Mapping[str, ArrayLike]


class NextReport(TypedDict):
    """What a Simulation asks of a reporter before it steps."""

    steps: int
    periodic: bool | None
    include: list[str]


class FileReporter(abc.ABC):
    """The base of the reporters that write a frame at a time. A subclass says what the file holds and computes a frame.

    The file is opened when the simulation first steps. No positions are downloaded.
    """

    def __init__(
        self,
        file: PathLike,
        reportInterval: int,
        kind: str,
        *,
        append: bool,
        overwrite: bool,
        background: bool = False,
    ) -> None:
        self._interval = as_integer("reportInterval", reportInterval, 64)
        if self._interval < 1:
            raise InputError(f"reportInterval must be at least 1, got {reportInterval}")
        if not isinstance(file, str | os.PathLike):
            raise InputError(f"file must be the name of a file, got a {type(file).__name__}")
        self._path = os.path.abspath(file)
        self._writer_class = writer_class(self._path, kind)
        files.checkOutput(self._path, overwrite=overwrite, append=append)
        self._append = append
        self._overwrite = overwrite
        self._writer: files.Writer | None = None
        self._background = Background() if background else None
        self._step_handed_over: int | None = None

    def describeNextReport(self, simulation: "app.Simulation") -> NextReport:
        """Tell the Simulation when the next report is due, and that it needs no positions. OpenMM calls this.

        Parameters
        ----------
        simulation : openmm.app.Simulation
            The simulation that is about to step.

        Returns
        -------
        dict
            The steps until the step count is next a multiple of ``reportInterval``, in OpenMM's format.

        Raises
        ------
        ValueError
            If the file cannot be continued: it has other settings, or later frames and ``append`` is not set.
        """
        step = simulation.currentStep
        if step != self._step_handed_over:
            is_first = self._writer is None
            writer = self._continue_after(simulation, step)
            if is_first and step % self._interval == 0 and writer.lastStep == step - self._interval:
                # The earlier run stopped between saving its checkpoint and writing the frame of the same step.
                self.report(simulation, simulation.context.getState())
        return {"steps": self._interval - step % self._interval, "periodic": None, "include": []}

    def report(self, simulation: "app.Simulation", state: State) -> None:
        """Write the current frame. Unless ``background`` is set, it is in the file when this returns.

        Parameters
        ----------
        simulation : openmm.app.Simulation
            The simulation whose Context is queried.
        state : openmm.State
            Its current State, for the step count, time and box.

        Raises
        ------
        ValueError
            If the settings have changed since the file was started.
        OSError
            If the frame cannot be written. The file keeps the frames before it.
        """
        step, time = state.getStepCount(), state.getTime()._value  # In ps; converting is slow.
        writer = self._continue_after(simulation, step - 1)
        if self._background is None:
            self._write(writer, step, time, simulation.context, state)
        else:
            self._require_unchanged(simulation.context)
            finish = self._begin(simulation.context, state)
            self._background.start(lambda: writer.append(step, time, **finish()))
            self._step_handed_over = step

    def flush(self) -> None:
        """With ``background``, wait until the last frame is in the file, and raise the error if it could not be."""
        self._step_handed_over = None
        if self._background is not None:
            self._background.wait()

    def close(self) -> None:
        """Flush, and release the file so that another reporter can continue it."""
        try:
            self.flush()
        finally:
            if self._writer is not None:
                self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _continue_after(self, simulation: "app.Simulation", step: int) -> files.Writer:
        """Return the writer, with no frames later than `step`."""
        self.flush()
        if self._writer is None:
            self._prepare(simulation.context)
            atoms = files.Atoms.fromTopology(simulation.topology, simulation.system.getNumParticles())
            description = self._describe(atoms)
            self._writer = self._writer_class(self._path, description, append=self._append, overwrite=self._overwrite)
        if self._writer.lastStep is not None and self._writer.lastStep > step:
            if not self._append:
                raise ValueError(
                    f"the simulation has gone back to step {simulation.currentStep}, but {self._path} has frames up to "
                    f"step {self._writer.lastStep}; report to a new file, or pass append=True to replace them"
                )
            if step > 0:
                self._writer.discardAfter(step)
            else:
                self._writer = self._start_again(self._writer)
        return self._writer

    def _start_again(self, writer: files.Writer) -> files.Writer:
        """Set the file aside: a run from step 0 would replace all of it, and may just have missed its checkpoint."""
        stem, extension = os.path.splitext(os.path.realpath(self._path))
        kept = next(name for n in itertools.count(1) if not os.path.lexists(name := f"{stem}.old{n}{extension}"))
        warnings.warn(f"the run starts again from step 0, so the frames in {self._path} move to {kept}", stacklevel=2)
        os.rename(stem + extension, kept)
        writer.close()
        return self._writer_class(self._path, writer.description)

    @abc.abstractmethod
    def _describe(self, atoms: files.Atoms) -> files.Description:
        """Return the description of the file, given the names of the System's atoms."""

    @abc.abstractmethod
    def _compute(self, context: Context, state: State) -> Frame:
        """Return the current frame. `state` has the step count, the time and the box."""

    def _write(self, writer: files.Writer, step: int, time: float, context: Context, state: State) -> None:
        """Compute the current frame and append it."""
        self._require_unchanged(context)
        writer.append(step, time, **self._compute(context, state))

    def _begin(self, context: Context, state: State) -> Callable[[], Frame]:
        """Start `_compute`, and return a function by which another thread gets the frame."""
        frame = self._compute(context, state)
        return lambda: frame

    def _prepare(self, context: Context) -> None:
        """Runs before the file is opened, so that a query that cannot work fails before a file is replaced."""
        self._compute(context, context.getState())

    def _require_unchanged(self, context: Context) -> None:  # noqa: B027
        """Raise ValueError if the file's description no longer holds. By default nothing can change."""
