"""A reporter that keeps the mean dielectric map of a running simulation in a file."""

import functools
import os
from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike
from openmm import State

from ..core.grid import Grid
from ..core.inputs import InputError, Length, Lengths, as_integer
from ..electrostatics.average import MapAverage, MapModel
from ..electrostatics.maps import DielectricMap, check_map_file
from ..files.output import PathLike
from ..files.publish import RewrittenFile
from .base import NextReport

if TYPE_CHECKING:
    from openmm import app


class DielectricReporter:
    """Samples a map at regular steps, and keeps the mean so far in a file, which is never seen half written.

    The simulation's positions are fitted on the host. A Gaussian dielectric's maps are then made and added up on its
    ``analyzer``, so on a GPU a map crosses to the host only when the file is written.

    Parameters
    ----------
    file : str or path
        The extension picks the format, as for ``DielectricMap.save``.
    reportInterval : int
        A sample is taken whenever the step count is a multiple of this.
    dielectric : Dielectric or Electrostatics
        What is mapped: the dielectric constant, or the potential.
    reference : array_like, shape (N, 3), optional
        The positions in nm that frames are fitted to, by default those when the simulation first steps.
    grid, fit, spacing, padding
        As for ``MapAverage``.
    saveEvery : int
        The file is replaced after this many samples, and by ``close``. Writing it takes far longer than a sample.
    overwrite : bool
        Replace an existing file.

    Raises
    ------
    FileExistsError
        If the file exists and ``overwrite`` is not set.
    InputError
        If the extension is unknown, an interval is not positive, or ``dielectric`` is of another class.
    """

    def __init__(
        self,
        file: PathLike,
        reportInterval: int,
        dielectric: MapModel,
        *,
        reference: Lengths | None = None,
        grid: Grid | None = None,
        fit: ArrayLike | bool = True,
        spacing: Length = 0.05,
        padding: Length = 1.0,
        saveEvery: int = 1,
        overwrite: bool = False,
    ) -> None:
        for name, value in (("reportInterval", reportInterval), ("saveEvery", saveEvery)):
            if as_integer(name, value, 64) < 1:
                raise InputError(f"{name} must be positive, got {value}")
        if not isinstance(dielectric, MapModel):
            raise InputError(f"dielectric must be a Dielectric or an Electrostatics, got {type(dielectric).__name__}")
        self._path = os.path.abspath(file)
        check_map_file(self._path, overwrite)
        self._file = RewrittenFile(self._path, overwrite)
        self._interval, self._save_every = int(reportInterval), int(saveEvery)
        self._start = functools.partial(MapAverage, dielectric, grid=grid, fit=fit, spacing=spacing, padding=padding)
        self._average = None if reference is None else self._start(reference)
        self._saved = 0

    @property
    def count(self) -> int:
        """The number of samples so far."""
        return self._average.count if self._average else 0

    def getMap(self, *, device: bool = False) -> DielectricMap:
        """The mean of the samples so far, as ``MapAverage.getMap`` gives it."""
        if self._average is None:
            raise InputError("there is no map yet, as the simulation has not stepped")
        return self._average.getMap(device=device)

    def describeNextReport(self, simulation: "app.Simulation") -> NextReport:
        """Tells the Simulation when the next sample is due. Molecules must not be wrapped, or chains could part."""
        if self._average is None:
            self._average = self._start(simulation.context.getState(positions=True).getPositions(asNumpy=True))
        steps = self._interval - simulation.currentStep % self._interval
        return {"steps": steps, "periodic": False, "include": ["positions"]}

    def report(self, simulation: "app.Simulation", state: State) -> None:
        """Adds the current frame to the mean."""
        positions = state.getPositions(asNumpy=True)
        self._average = self._average or self._start(positions)
        self._average.add(positions)
        if self.count - self._saved >= self._save_every:
            self._save()

    def close(self) -> None:
        """Writes the samples that ``saveEvery`` has held back, and lets other writers have the file."""
        try:
            if self.count > self._saved:
                self._save()
        finally:
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _save(self) -> None:
        with self._file.rewriting() as temporary:
            self.getMap().save(temporary)
        self._saved = self.count
