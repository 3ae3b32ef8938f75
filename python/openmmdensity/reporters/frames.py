"""Reporters that write a running simulation's densities, neighbor lists and similarities to files."""

import abc
import itertools
import os
import warnings
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

import numpy as np
from openmm import Context, State, app, unit

from .. import files
from .._inputs import InputError, Length, as_fingerprint_format, as_integer
from ..analyzer import Analyzer
from ..files.formats import writer_class
from ..files.output import PathLike
from ..forces import DensityForce, NeighborListForce
from ..frameindex import FrameIndex
from .background import Background

AnyForce = DensityForce | NeighborListForce
Force = TypeVar("Force", bound=AnyForce)


class _Reporter(abc.ABC, Generic[Force]):
    """The schedule of reports, and the life of the file, which is opened when the simulation first steps."""

    def __init__(
        self,
        file: PathLike,
        reportInterval: int,
        force: Force,
        kind: str,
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
        self._force = force
        self._append = append
        self._overwrite = overwrite
        self._writer: files.Writer | None = None
        self._opened_with: dict[str, Any] = {}
        self._background = Background() if background else None
        self._step_handed_over: int | None = None

    def describeNextReport(self, simulation: app.Simulation) -> dict[str, Any]:
        """Tell the Simulation when the next report is due, and that it needs no positions."""
        step = simulation.currentStep
        if step != self._step_handed_over:
            is_first = self._writer is None
            writer = self._continue_after(simulation, step)
            if is_first and step % self._interval == 0 and writer.lastStep == step - self._interval:
                # The earlier run stopped between saving its checkpoint and writing the frame of the same step.
                self.report(simulation, simulation.context.getState())
        return {"steps": self._interval - step % self._interval, "periodic": None, "include": []}

    def report(self, simulation: app.Simulation, state: State) -> None:
        """Write the current frame. Unless `background` is set, it is in the file when this returns."""
        step = state.getStepCount()
        writer = self._continue_after(simulation, step - 1)
        settings = self._settings()
        for name in settings | self._opened_with:
            if not _same(settings.get(name), self._opened_with.get(name)):
                raise ValueError(f"'{name}' has changed since {self._path} was started; report to a new file")
        self._write(writer, step, state.getTime()._value, simulation, state)  # In ps; converting is slow.

    def flush(self) -> None:
        """With `background`, wait until the last frame is in the file, and raise the error if it could not be."""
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

    def _continue_after(self, simulation: app.Simulation, step: int) -> files.Writer:
        """Return the writer, with no frames later than `step`."""
        self.flush()
        if self._writer is None:
            self._query(simulation.context)  # A Force that cannot answer must fail before a file is replaced.
            self._opened_with = self._settings()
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

    def _store(self, step: int, write: Callable[[], None]) -> None:
        if self._background is None:
            write()
        else:
            self._background.start(write)
            self._step_handed_over = step

    def _start_again(self, writer: files.Writer) -> files.Writer:
        """Set the file aside: a run from step 0 would replace all of it, and may just have missed its checkpoint."""
        stem, extension = os.path.splitext(os.path.realpath(self._path))
        kept = next(name for n in itertools.count(1) if not os.path.lexists(name := f"{stem}.old{n}{extension}"))
        warnings.warn(f"the run starts again from step 0, so the frames in {self._path} move to {kept}", stacklevel=2)
        os.rename(stem + extension, kept)
        writer.close()
        return self._writer_class(self._path, writer.description)

    @abc.abstractmethod
    def _settings(self) -> dict[str, Any]:
        """Return what the file's description depends on and the user could change during the run."""

    @abc.abstractmethod
    def _describe(self, atoms: files.Atoms) -> files.Description:
        """Return the description of the file."""

    @abc.abstractmethod
    def _query(self, context: Context) -> Any:
        """Return the Force's current result."""

    @abc.abstractmethod
    def _write(self, writer: files.Writer, step: int, time: float, simulation: app.Simulation, state: State) -> None:
        """Compute and append one frame."""


class DensityReporter(_Reporter[DensityForce]):
    """Writes a DensityForce's values every `reportInterval` steps, to an HDF5 (.h5, .hdf5) or CSV (.csv) file.

    An existing file is refused unless `overwrite` is set, to replace it, or `append`, to continue it from the
    simulation's current step. With `append`, a missing file is created.

    With `background`, a thread writes each frame while the simulation goes on. The frame is in the file, or its error
    is raised, by the next report, `flush` or `close`.
    """

    def __init__(
        self,
        file: PathLike,
        reportInterval: int,
        force: DensityForce,
        *,
        append: bool = False,
        overwrite: bool = False,
        background: bool = False,
    ) -> None:
        super().__init__(file, reportInterval, DensityForce.cast(force), "density", append, overwrite, background)

    def _settings(self) -> dict[str, Any]:
        measure = self._force._native.getMeasure()  # Far quicker to compare than a Measure.
        return _selection(self._force) | {
            "measure": (measure.getName(), measure.getExpression(), measure.listParameters())
        }

    def _describe(self, atoms: files.Atoms) -> files.Description:
        return files.describeDensity(self._force.getMeasure(), atoms, **_selection(self._force))

    def _query(self, context: Context) -> Any:
        return self._force.getValues(context)

    def _write(self, writer: files.Writer, step: int, time: float, simulation: app.Simulation, state: State) -> None:
        if self._background is None:
            writer.append(step, time, values=self._query(simulation.context))
        else:
            values = self._force.startValues(simulation.context)
            self._store(step, lambda: writer.append(step, time, values=values()))


class NeighborListReporter(_Reporter[NeighborListForce]):
    """Writes a NeighborListForce's list every `reportInterval` steps, to an HDF5 file.

    `distances`, `vectors` and `shifts` add those arrays. The other options are as for DensityReporter.
    """

    def __init__(
        self,
        file: PathLike,
        reportInterval: int,
        force: NeighborListForce,
        *,
        distances: bool = False,
        vectors: bool = False,
        shifts: bool = False,
        append: bool = False,
        overwrite: bool = False,
        background: bool = False,
    ) -> None:
        super().__init__(
            file, reportInterval, NeighborListForce.cast(force), "neighbors", append, overwrite, background
        )
        self._extras: dict[str, Any] = {"distances": distances, "vectors": vectors, "shifts": shifts}

    def _settings(self) -> dict[str, Any]:
        return _selection(self._force) | {"cutoff": self._force.getCutoff(), "half": self._force.getHalf()}

    def _describe(self, atoms: files.Atoms) -> files.Description:
        return files.describeNeighbors(atoms=atoms, **self._settings(), **self._extras)

    def _query(self, context: Context) -> Any:
        return self._force.getNeighbors(context, **self._extras)

    def _write(self, writer: files.Writer, step: int, time: float, simulation: app.Simulation, state: State) -> None:
        neighbors = self._query(simulation.context)
        arrays = {name: getattr(neighbors, name) for name in writer.description.fields if name != "boxes"}
        if "boxes" in writer.description.fields:
            arrays["boxes"] = state.getPeriodicBoxVectors(asNumpy=True).value_in_unit(unit.nanometer)
        self._store(step, lambda: writer.append(step, time, **arrays))


class SimilarityReporter(_Reporter[AnyForce]):
    """Logs how far each reported frame is from the nearest earlier one, with its fingerprint, to an HDF5 file.

    The fingerprints, of `length` bytes in steps of `resolution` nm, are those of the particles of either kind of Force.
    They are searched on `analyzer`, by default the fastest platform. `append` and `overwrite` are as for
    DensityReporter; an appending run is compared with the earlier runs' frames too.
    """

    def __init__(
        self,
        file: PathLike,
        reportInterval: int,
        force: AnyForce,
        *,
        length: int = 1024,
        resolution: Length = 0.05,
        analyzer: Analyzer | None = None,
        append: bool = False,
        overwrite: bool = False,
    ) -> None:
        force = NeighborListForce.cast(force) if NeighborListForce.isinstance(force) else DensityForce.cast(force)
        super().__init__(file, reportInterval, force, "similarity", append, overwrite)
        self._format = as_fingerprint_format(length, resolution)
        self._analyzer = analyzer or Analyzer()
        self._index = FrameIndex(np.empty((0, length), np.uint8), self._analyzer)
        self._steps: list[int] = []

    def _settings(self) -> dict[str, Any]:
        return {"particles": self._force.getParticles()}

    def _describe(self, atoms: files.Atoms) -> files.Description:
        return files.describeSimilarity(atoms, self._force.getParticles(), *self._format)

    def _query(self, context: Context) -> Any:
        return self._force.getFingerprint(context, *self._format)

    def _write(self, writer: files.Writer, step: int, time: float, simulation: app.Simulation, state: State) -> None:
        if len(self._steps) != len(writer):  # The run has resumed, or gone back.
            with files.load(self._path) as earlier:
                self._index = FrameIndex(earlier.fingerprints[...], self._analyzer)
                self._steps = earlier.steps.tolist()
        fingerprint = self._query(simulation.context)
        distance = nearest_step = -1
        if self._steps:
            indices, distances = self._index.search(fingerprint)
            distance, nearest_step = distances.item(), self._steps[indices.item()]
        writer.append(step, time, fingerprints=fingerprint, distances=distance, nearestSteps=nearest_step)
        self._index.add(fingerprint)
        self._steps.append(step)


def _selection(force: AnyForce) -> dict[str, Any]:
    """Return the periodicity, and those of the particles, sources, groups and radii that are set."""
    return {"periodic": force.usesPeriodicBoundaryConditions(), **force._native.readSelection()}


def _same(first: Any, second: Any) -> bool:
    return np.array_equal(first, second) if np.ndarray in (type(first), type(second)) else bool(first == second)
