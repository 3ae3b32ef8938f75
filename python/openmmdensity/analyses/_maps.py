"""Fitting frames to a reference, for probes that stand still and for mean maps."""

import copy
import os
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.analyzer import Analyzer
from ..core.grid import Grid
from ..core.inputs import Floats, Indices, InputError, Lengths, PathLike, as_integer
from ..electrostatics.average import MapAverage, MapModel
from ..electrostatics.maps import MAP_EXTENSIONS, DielectricMap, PotentialMap
from ..electrostatics.solver import Electrostatics
from ..files import Description, Field, FrameFile
from ..files.output import extension_of, require_output
from ..files.pictures import PICTURES
from ..files.publish import RewrittenFile
from ..running.analysis import Analysis, Arrays, refuse
from ..running.options import Flag, option, required
from ..running.outputs import Exporter, Output
from ..running.recording import Recording
from ..running.reporter import Reporter
from ..running.selection import AtomChoice, find_atoms
from ..running.sources import Source, read_other
from ..running.store import SumStore
from ..trajectory.fitting import superpose
from ..trajectory.trajectory import Batch, Trajectory
from ._solute import SoluteAnalysis, record_solver


class Placement(NamedTuple):
    """Where the atoms stand while they are measured: the rows `fit`, if any, are laid on the reference."""

    reference: Floats
    fit: Indices | None

    def apply(self, batch: Batch) -> Floats:
        """The positions of a batch, fitted."""
        return (
            batch.positions
            if self.fit is None
            else superpose(batch.positions, self.reference, self.fit, batch.frames[0])[0]
        )

    def record(self) -> dict[str, NDArray[Any]]:
        """Its constants in a file."""
        return {name: array for name, array in self._asdict().items() if array is not None}


class SummedMap:
    """What makes a mean map of the sum that a run keeps, in its field "map"."""

    grid: Grid

    def make_map(self, mean: Floats) -> DielectricMap:
        """The map of the sum's mean."""
        raise NotImplementedError

    def save(self, file: FrameFile, path: str) -> None:
        """Writes the mean of a finished file."""
        self.make_map(file.map[0] / file.count[0]).save(path)

    def list_outputs(self, wanted: dict[str, PathLike | None]) -> list[Output]:
        """The files of a run."""
        pictures: dict[str, Exporter | None] = dict.fromkeys(PICTURES, self.save)
        maps: dict[str, Exporter | None] = dict.fromkeys(MAP_EXTENSIONS, self.save)
        return [Output(wanted["output"], maps | pictures), Output(wanted["plot"], pictures)]


class MeanMap(SummedMap):
    """The sum of the maps of a model, which has the atoms that are read. `extent` has MapAverage's other keywords."""

    def __init__(self, model: MapModel, placement: Placement, extent: dict[str, Any]) -> None:
        self._model, self._placement = model, placement
        self._settings: dict[str, Any] = extent | {"fit": False if placement.fit is None else placement.fit}
        self.is_slow = isinstance(model, Electrostatics) or model.surface == "molecular"
        self.grid = MapAverage(model, placement.reference, **self._settings).grid

    def describe(self, atoms: NDArray[Any], periodic: bool) -> Description:
        """The description of the file of the sum, for a model of these atoms of the structure."""
        model = self._model
        if isinstance(model, Electrostatics):
            attributes, constants = record_solver(model, atoms)
        else:
            attributes, constants = (
                model._attributes(),
                {"particles": atoms[model.solute], "radii": model.radii[model.solute]},
            )
        fields = {"map": Field("float64", (int(np.prod(self.grid.shape)),))}
        attributes |= {"periodic": periodic, "grid": repr(self.grid)}
        return Description("maps", fields, attributes, constants | self._placement.record(), {"map": ("gridPoint",)})

    def compute(self, analyzer: Analyzer, batch: Batch) -> Arrays:
        """The sum of a batch's maps."""
        model = copy.copy(self._model)  # This object must stay free of an Analyzer, to be sent to workers.
        model.analyzer = analyzer
        average = MapAverage(model, self._placement.reference, **self._settings)
        for row, frame in enumerate(batch.frames):
            average.add(batch.positions[row], box=None if batch.boxes is None else batch.boxes[row], firstFrame=frame)
        return {"map": average.getMap().values.ravel() * average.count}

    def make_map(self, mean: Floats) -> DielectricMap:
        kind = PotentialMap if isinstance(self._model, Electrostatics) else DielectricMap
        return kind(mean.reshape(self.grid.shape), self.grid)


def names_map(path: PathLike | None) -> bool:
    """Whether an output is named as a map, or as a picture of one."""
    return extension_of(path or "") in MAP_EXTENSIONS + PICTURES


def find_reference(source: Source, atoms: NDArray[Any], path: PathLike | None) -> Floats:
    """Where these atoms are fitted to: their places in a file, by default the structure, or else in the first frame."""
    if path is None and not source.has_own_positions:
        return np.asarray(source.read_frame(atoms, False, solute=True).positions[0])
    return read_other(source, atoms, source.name if path is None else path, False, solute=True)[0]


def reference_option(purpose: str) -> PathLike | None:
    """The option for the file that frames are fitted to."""
    text = f"for {purpose}, a file to fit the frames to: by default the structure, or else the first frame"
    return option(None, text, "FILE")


def fit_option(text: str) -> "AtomChoice | bool":
    """The option for the atoms that frames are fitted on."""
    flags = [Flag("", "", "TEXT"), Flag("--no-fit", "leave the frames where they are", more={"action": "store_false"})]
    return option(True, text, python="False leaves the frames where they are.", flags=flags)


def _probes_option() -> Lengths | None:
    flag = Flag(
        "--probe",
        "take the values at this site of the reference, in nm; repeatable",
        ("X", "Y", "Z"),
        more={"action": "append"},
    )
    return option(None, "sites of the reference at which to take the values, shape (Q, 3) in nm", flags=[flag])


class PlacedAnalysis(SoluteAnalysis):
    """An analysis whose result may be at places that stand still, and is a mean map if `output` is named as one."""

    _: KW_ONLY
    probes: Lengths | None = _probes_option()
    reference: PathLike | None = reference_option("a map or probes")
    fit: "AtomChoice | bool" = fit_option("the atoms of the solute to fit on: by default all")

    def _find_out_if_map(self) -> bool:
        """Sets `summed`, and refuses the options that then have no effect."""
        self.summed = names_map(self.wanted["output"])
        tables = {f"{name}=...": self.wanted[name] is not None for name in ("summary", "series")}
        refuse(
            self.summed,
            tables | {"probes=...": self.probes is not None},
            "is not for a map; write a table, such as a .csv",
        )
        refuse(not self.summed and self.probes is None, self._list_placing(), "is only for maps and probes")
        return self.summed

    def _list_placing(self) -> dict[str, bool]:
        return {"fit=...": not isinstance(self.fit, bool), "reference=...": self.reference is not None}

    def _place(self, source: Source, solute: NDArray[Any]) -> Placement:
        """Where the atoms of `selection` go, if the frames are fitted on this solute among them."""
        selection, path = self.selection, self.reference
        refuse(selection.periodic, self._list_placing(), "needs whole molecules without images; use periodic=False")
        refuse(self.fit is False, self._list_placing(), "has no effect with fit=False; leave out one of them")
        if selection.periodic and source.choice is None and self.fit is not False:
            raise InputError(
                "maps and probes stand by a fitted solute, but the chosen atoms include solvent or lipids, whose "
                "images a fit would turn; use fit=False to keep those, or periodic=False to fit all as one solute"
            )
        fitted = None if self.fit is False or selection.periodic else solute
        if not isinstance(self.fit, bool):
            fitted = solute[np.isin(solute, find_atoms(source, "fit", self.fit))]
            if len(fitted) < min(3, len(solute)):
                raise InputError(f"fit=... matches {len(fitted)} atoms of the solute, but a fit needs at least 3")
        self.inputs += [] if path is None else [path]
        reference = np.zeros((len(selection.read), 3))
        if fitted is None:
            reference[selection.rows(solute)] = source.read_frame(solute, selection.periodic, solute=True).positions[0]
        else:
            reference[selection.rows(solute)] = find_reference(source, solute, path)
        self.takes_device = False
        return Placement(reference, None if fitted is None else selection.rows(fitted))

    def _average(self, mean: MeanMap) -> None:
        """Makes this the analysis of a mean map."""
        self._mean, self.is_slow = mean, mean.is_slow
        self.description = mean.describe(self.selection.read, self.selection.periodic)

    def list_outputs(self, trajectory: Trajectory) -> list[Output]:
        return self._mean.list_outputs(self.wanted) if self.summed else super().list_outputs(trajectory)


class MapReporter(Reporter):
    """Keeps a mean map so far in a file, which is never seen half written. `_prepare` sets `_mean`."""

    _extensions: ClassVar[tuple[str, ...]] = MAP_EXTENSIONS + PICTURES

    file: PathLike = required("its extension picks the format, as for ``DielectricMap.save``")
    _: KW_ONLY
    saveEvery: int = option(
        1, "the file is replaced after this many samples, and by ``close``. That takes far longer than a sample"
    )

    def __post_init__(self) -> None:
        if as_integer("saveEvery", self.saveEvery, 64) < 1:
            raise InputError(f"saveEvery must be positive, got {self.saveEvery}")
        self._mean: SummedMap
        super().__post_init__()
        require_output(self._name_store(), overwrite=self.overwrite, append=self.append)
        if self.append and os.path.exists(self._path) and not os.path.exists(self._name_store()):
            raise FileExistsError(
                f"{self._path} cannot be continued without {self._name_store()}; use overwrite=True to replace it"
            )
        self._map_file = _MapFile(self._path, self.overwrite or self.append)

    @property
    def count(self) -> int:
        """The number of samples so far."""
        self.flush()
        return 0 if self._recording is None else len(self._recording.store)

    def getMap(self) -> DielectricMap:
        """The mean of the samples so far."""
        if not self.count or self._recording is None or not isinstance(self._recording.store, SumStore):
            raise InputError("there is no map yet, as the simulation has not been sampled")
        return self._mean.make_map(self._recording.store.get_mean("map"))

    def close(self) -> None:
        """Writes the samples that ``saveEvery`` has held back, and lets other writers have the file."""
        try:
            super().close()
            if self._recording is not None:
                self._map_file.update(self._mean, self._recording.store)
        finally:
            self._map_file.close()

    def _name_store(self) -> str:
        return f"{self._path}.sum.h5"

    def _record(self, analysis: Analysis, path: str) -> Recording:
        recording = Recording(self, analysis, path, partial(self._map_file.update, self._mean))
        recording.batch_size = self.saveEvery
        return recording


class _MapFile(RewrittenFile):
    """The file of a reporter's mean."""

    _count = 0

    def update(self, mean: SummedMap, store: Any) -> None:
        """Replaces it, if the sum has gained samples."""
        if len(store) not in (0, self._count):
            with self.rewriting() as temporary:
                mean.make_map(store.get_mean("map")).save(temporary)
            self._count = len(store)
