"""The base of every reporter: its options, and the schedule of its reports."""

import os
import weakref
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypedDict

import numpy as np
from numpy.typing import ArrayLike
from openmm import Context, State

from .._binary import swig
from ..core.inputs import InputError, PathLike, as_integer
from ..files import Description
from ..files.output import HDF5, extension_of, require_output
from ..files.reader import open_file
from .analysis import Analysis
from .options import Options, option, required
from .recording import Recording
from .selection import Selection
from .simulation import SimulationSource, is_simulating

if TYPE_CHECKING:
    from openmm import app

_NEVER = 2**31 - 1


class NextReport(TypedDict):
    """What a Simulation asks of a reporter before it steps."""

    steps: int
    periodic: bool | None
    include: list[str]


class Reporter(Options):
    """Runs an analysis on a Simulation's own device. A subclass with an Analysis as its first base has its options."""

    _extensions: ClassVar[tuple[str, ...]] = HDF5

    file: PathLike = required("an HDF5 file (.h5, .hdf5). It is opened when the simulation first steps")
    reportInterval: int = required("a frame is taken whenever the step count is a multiple of this")
    _: KW_ONLY
    append: bool = option(False, "continue an existing file from the simulation's current step, or create it")
    overwrite: bool = option(False, "replace an existing file. With neither of these, one raises FileExistsError")
    background: bool = option(
        False,
        "analyse and write the frames in batches, beside the simulation. A frame is then in the file within a second, "
        "before any other reporter's report, and on ``flush`` and ``close``",
    )

    def __post_init__(self) -> None:
        if as_integer("reportInterval", self.reportInterval, 64) < 1:
            raise InputError(f"reportInterval must be at least 1, got {self.reportInterval}")
        if not isinstance(self.file, str | os.PathLike):
            raise InputError(f"file must be the name of a file, got a {type(self.file).__name__}")
        self.reportInterval, self._path = int(self.reportInterval), os.path.abspath(self.file)
        require_output(self._path, self._extensions, overwrite=self.overwrite, append=self.append)
        self._copy_arrays()
        self._recording: Recording | None = None

    def describeNextReport(self, simulation: "app.Simulation") -> NextReport:
        """Tell the Simulation when the next report is due, and that it needs no positions. OpenMM calls this.

        Raises
        ------
        ValueError
            If the file cannot be continued: it has other settings, or later frames and ``append`` is not set.
        """
        step, is_first = simulation.currentStep, self._recording is None
        recording = self._continue_after(simulation, step, self.background)
        if is_first and step % self.reportInterval == 0 and recording.last_step == step - self.reportInterval:
            # The earlier run stopped between saving its checkpoint and writing the frame of the same step.
            self._report(simulation, step)
        steps = _NEVER if self.background and is_simulating() else self.reportInterval - step % self.reportInterval
        return {"steps": steps, "periodic": None, "include": []}

    def report(self, simulation: "app.Simulation", state: State) -> None:
        """Write the current frame. It is in the file when this returns. OpenMM calls this.

        Raises
        ------
        ValueError
            If the settings have changed since the file was started.
        OSError
            If the frame cannot be written. The file keeps the frames before it.
        """
        self._report(simulation, state.getStepCount())

    def flush(self) -> None:
        """Wait until every frame so far is in the file, and raise the error if one could not be."""
        if self._recording is not None:
            self._recording.flush()

    def close(self) -> None:
        """Flush, and release the file so that another reporter can continue it."""
        if self._recording is not None:
            self._recording.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _report(self, simulation: "app.Simulation", step: int) -> None:
        """The first reporter of a step samples for all that are due, with one wait for the device."""
        recording = self._recording
        if recording is None or not (recording.context is simulation.context and recording.is_ahead(step)):
            recording = self._continue_after(simulation, step - 1, True)
            all_others = (
                each._recording for each in simulation.reporters if isinstance(each, Reporter) and each is not self
            )
            others = [each for each in all_others if each is not None and each.is_due(simulation, step)]
            swig.sampleNow(simulation.context, [each.sampler for each in (recording, *others)])
            for each in (recording, *others):
                each.note_sample(step)
        else:
            self._require_unchanged(simulation.context)
        recording.finish_report()

    def _continue_after(self, simulation: "app.Simulation", step: int, is_sampling: bool) -> Recording:
        """Return the recording, with no frames later than `step`. Before it samples, its settings must still hold."""
        recording = self._recording
        if recording is None:
            path, earlier, is_afresh = self._name_store(), None, False
            if self.append and extension_of(path) in HDF5 and os.path.isfile(path) and os.path.getsize(path):
                with open_file(path, verify=False) as file:
                    first = file.summedFrames[0, 0] if "summedFrames" in file.units and len(file) else 1
                    is_afresh = len(file) > 0 and step < first and step < file.steps[-1]
                    earlier = None if is_afresh else file.description
            source = SimulationSource(simulation, self._choose_periodicity(earlier))
            source.earlier = earlier
            recording = self._record(self._prepare(source), path)
            recording.bind(simulation, source, self.reportInterval)
            recording.start(step, is_afresh)
            self._recording = recording
            weakref.finalize(self, recording.close)
        recording.require_open()
        if is_sampling:
            self._require_unchanged(simulation.context)
        if recording.context is not simulation.context or recording.interval != self.reportInterval:
            recording.bind(simulation, SimulationSource(simulation), self.reportInterval)
        recording.continue_after(step)
        return recording

    def _choose_periodicity(self, earlier: Description | None) -> bool | None:
        return None

    def _name_store(self) -> str:
        return self._path

    def _record(self, analysis: Analysis, path: str) -> Recording:
        return Recording(self, analysis, path, None)

    def _prepare(self, source: SimulationSource) -> Analysis:
        """Return the analysis, ready to compute."""
        analysis = self._define()
        analysis.prepare(source)
        return analysis

    def _define(self) -> Analysis:
        """Return the analysis with its options."""
        raise NotImplementedError

    def _require_unchanged(self, context: Context) -> None:
        """Raise ValueError if the file's description no longer holds. By default nothing can change."""


class PairReporter(Reporter):
    """Takes the atoms as an Analyzer does too."""

    _: KW_ONLY
    particles: ArrayLike | None = option(None, "indices, as for an Analyzer, in place of ``select``")
    periodic: bool | None = option(
        None,
        "whether to take nearest images: by default if the System is periodic and the atoms include solvent or lipids",
    )

    def _choose_periodicity(self, earlier: Description | None) -> bool | None:
        """A file goes on as it began. That of an RDF is periodic unless it says otherwise."""
        return bool(earlier.attributes.get("periodic", True)) if earlier and self.periodic is None else self.periodic

    def _rename(self, **values: Any) -> dict[str, Any]:
        """Return those of these options of the analysis that were given under the Analyzer's names."""
        given = {name: value for name, value in values.items() if value is not None}
        for name in (name for name in given if getattr(self, name) is not None):
            raise InputError(f"give either {name} or {'particles' if name == 'select' else 'groups'}, not both")
        return given


class ForceReporter(Reporter):
    """Takes its settings from a Force, and sees to it that the file, the Force and the Context agree on them."""

    def _hold(self, force: Any) -> None:
        """Takes the Force, as an object of its own class."""
        self._force = force

    def _select(self, source: SimulationSource) -> Selection:
        """Return the atoms of the Force, as the Context has it."""
        self._described = self._force._as_in(source.context)
        if name := self._find_change(self._force, source.context):
            raise ValueError(
                f"'{name}' of the Force differs from the Context's, so {self._path} would describe one and hold the "
                "other; call updateParametersInContext first"
            )
        arrays = self._described._native.readSelection()
        particles = arrays.pop("particles", np.arange(len(source.structure)))
        selection = Selection(particles, arrays.pop("sources", None), self._described.usesPeriodicBoundaryConditions())
        selection.per_atom = arrays
        return selection

    def _require_unchanged(self, context: Context) -> None:
        if swig.isUnchanged(self._force._native, context, self._described._native):
            return
        if name := self._find_change(self._force, context) or self._find_change(self._force._as_in(context), context):
            raise ValueError(f"'{name}' has changed since {self._path} was started; report to a new file")

    def _find_change(self, force: Any, context: Context) -> str | None:
        """Return the name of the first setting in which a Force differs from the file."""
        now, then = self._list_settings(force), self._list_settings(self._described)
        if "periodic" in now:
            now["periodic"] = force._is_periodic_in(context)
        return next((name for name in now | then if not np.array_equal(now.get(name, ()), then.get(name, ()))), None)

    def _list_settings(self, force: Any) -> dict[str, Any]:
        """Return what the file's description depends on and the user could change during the run."""
        return {"periodic": force.usesPeriodicBoundaryConditions(), **force._native.readSelection()}
