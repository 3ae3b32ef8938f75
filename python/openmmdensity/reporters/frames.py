"""Reporters that write a Force's densities, neighbor lists and similarities to files."""

import abc
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from openmm import Context, State, unit

from .. import files
from .._binary import swig
from ..core.analyzer import Analyzer
from ..core.inputs import Length, as_fingerprint_format
from ..files.frameindex import FrameIndex
from ..files.output import PathLike
from ..forces import DensityForce, NeighborListForce
from .base import FileReporter, Frame

AnyForce = DensityForce | NeighborListForce
Force = TypeVar("Force", bound=AnyForce)


class _ForceReporter(FileReporter, Generic[Force]):
    """Sees to it that the file, the Force and the Context agree on the settings."""

    _force: Force
    #: A copy of the Force as the file describes it.
    _described: Force

    def _prepare(self, context: Context) -> None:
        self._described = self._force._as_in(context)
        if name := self._find_change(self._force, context):
            raise ValueError(
                f"'{name}' of the Force differs from the Context's, so {self._path} would describe one and hold the "
                "other; call updateParametersInContext first"
            )
        super()._prepare(context)

    def _require_unchanged(self, context: Context) -> None:
        if swig.isUnchanged(self._force._native, context, self._described._native):
            return
        if name := self._find_change(self._force, context) or self._find_change(self._force._as_in(context), context):
            raise ValueError(f"'{name}' has changed since {self._path} was started; report to a new file")

    def _find_change(self, force: Force, context: Context) -> str | None:
        """Return the name of the first setting in which a Force differs from the file."""
        now, then = self._settings(force), self._settings(self._described)
        if "periodic" in now:
            now["periodic"] = force._is_periodic_in(context)
        return next((name for name in now | then if not _same(now.get(name), then.get(name))), None)

    @abc.abstractmethod
    def _settings(self, force: Force) -> dict[str, Any]:
        """Return what the file's description depends on and the user could change during the run."""


class DensityReporter(_ForceReporter[DensityForce]):
    """Writes a DensityForce's values at regular steps.

    Parameters
    ----------
    file : str or path
        An HDF5 (.h5, .hdf5) or CSV (.csv) file.
    reportInterval : int
        A frame is written whenever the step count is a multiple of this.
    force : DensityForce
        A Force in the simulation's System, which may lie inside a CustomCVForce, an ATMForce or Metadynamics.
    append : bool
        Continue an existing file from the simulation's current step. A missing file is created.
    overwrite : bool
        Replace an existing file when the simulation first steps.
    background : bool
        Write each frame on a thread while the simulation goes on. The frame is then in the file, or its error is
        raised, by the next report, ``flush`` or ``close``.

    Raises
    ------
    FileExistsError
        If the file exists and neither ``append`` nor ``overwrite`` is set.
    InputError
        If ``force`` is of another class, or ``reportInterval`` is not a positive integer.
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
        self._force = DensityForce.cast(force)
        super().__init__(file, reportInterval, "density", append=append, overwrite=overwrite, background=background)

    def _settings(self, force: DensityForce) -> dict[str, Any]:
        return _selection(force) | {"measure": force.getMeasure()}

    def _describe(self, atoms: files.Atoms) -> files.Description:
        return files.describeDensity(self._force.getMeasure(), atoms, **_selection(self._described))

    def _compute(self, context: Context, state: State) -> Frame:
        return {"values": self._force.getValues(context)}

    def _write(self, writer: files.Writer, step: int, time: float, context: Context, state: State) -> None:
        """The simulation stands still until this returns, so the host does all it can while a GPU computes."""

        def lend(prepare: Callable[[], None], write: Callable[[memoryview], None]) -> None:
            def meanwhile() -> None:
                self._require_unchanged(context)
                prepare()

            swig.lendValues(self._force._native, context, meanwhile, write)

        writer._append_lent(step, time, "values", lend)

    def _begin(self, context: Context, state: State) -> Callable[[], Frame]:
        values = self._force.startValues(context)
        return lambda: {"values": values()}


class NeighborListReporter(_ForceReporter[NeighborListForce]):
    """Writes a NeighborListForce's list at regular steps, and the box if the Force is periodic.

    Parameters
    ----------
    file : str or path
        An HDF5 file (.h5, .hdf5).
    reportInterval : int
        A frame is written whenever the step count is a multiple of this.
    force : NeighborListForce
        A Force in the simulation's System.
    distances, vectors, shifts : bool
        Also write these arrays of the NeighborList.
    append, overwrite, background : bool
        As for DensityReporter, which also lists the errors.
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
        self._force = NeighborListForce.cast(force)
        super().__init__(file, reportInterval, "neighbors", append=append, overwrite=overwrite, background=background)
        self._extras = {"distances": distances, "vectors": vectors, "shifts": shifts}

    def _settings(self, force: NeighborListForce) -> dict[str, Any]:
        return _selection(force) | {"cutoff": force.getCutoff(), "half": force.getHalf()}

    def _describe(self, atoms: files.Atoms) -> files.Description:
        return files.describeNeighbors(atoms=atoms, **self._settings(self._described), **self._extras)

    def _compute(self, context: Context, state: State) -> Frame:
        neighbors = self._force.getNeighbors(context, *self._extras.values())
        names = ["offsets", "indices", *(name for name, is_wanted in self._extras.items() if is_wanted)]
        frame = {name: getattr(neighbors, name) for name in names}
        if self._described.usesPeriodicBoundaryConditions():
            frame["boxes"] = state.getPeriodicBoxVectors(asNumpy=True).value_in_unit(unit.nanometer)
        return frame


class SimilarityReporter(_ForceReporter[AnyForce]):
    """Logs how far each reported frame is from the nearest earlier one, and its fingerprint.

    Parameters
    ----------
    file : str or path
        An HDF5 file (.h5, .hdf5).
    reportInterval : int
        A frame is written whenever the step count is a multiple of this.
    force : DensityForce or NeighborListForce
        A Force in the simulation's System. Only its particles matter.
    length : int
        The bytes in a fingerprint.
    resolution : float or Quantity
        The step of the distances in a fingerprint, in nm.
    analyzer : Analyzer, optional
        Where the fingerprints are kept and searched, by default on the fastest platform.
    append, overwrite : bool
        As for DensityReporter, which also lists the errors. An appending run is compared with the earlier runs too.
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
        self._force = NeighborListForce.cast(force) if NeighborListForce.isinstance(force) else DensityForce.cast(force)
        super().__init__(file, reportInterval, "similarity", append=append, overwrite=overwrite)
        self._format = as_fingerprint_format(length, resolution)
        self._analyzer = analyzer or Analyzer()
        self._index = FrameIndex(np.empty((0, length), np.uint8), self._analyzer)
        self._steps: list[int] = []

    def _settings(self, force: AnyForce) -> dict[str, Any]:
        return {"particles": force.getParticles()}

    def _describe(self, atoms: files.Atoms) -> files.Description:
        return files.describeSimilarity(atoms, self._force.getParticles(), *self._format)

    def _compute(self, context: Context, state: State) -> Frame:
        fingerprint = self._force.getFingerprint(context, *self._format)
        distance = nearest_step = -1
        if self._writer is not None:
            if len(self._steps) != len(self._writer):  # The run has resumed or gone back, or a frame was not written.
                with files.load(self._path) as earlier:
                    self._index = FrameIndex(earlier.fingerprints[...], self._analyzer)
                    self._steps = earlier.steps.tolist()
            if self._steps:
                indices, distances = self._index.search(fingerprint)
                distance, nearest_step = distances.item(), self._steps[indices.item()]
            self._index.add(fingerprint)
            self._steps.append(state.getStepCount())
        return {"fingerprints": fingerprint, "distances": distance, "nearestSteps": nearest_step}


def _selection(force: AnyForce) -> dict[str, Any]:
    """Return the periodicity, and those of the particles, sources, groups and radii that are set."""
    return {"periodic": force.usesPeriodicBoundaryConditions(), **force._native.readSelection()}


def _same(first: Any, second: Any) -> bool:
    return np.array_equal(first, second) if np.ndarray in (type(first), type(second)) else bool(first == second)
