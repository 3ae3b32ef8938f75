"""Fitting frames to a reference, for probes that stand still and for mean maps."""

import copy
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.analyzer import Analyzer
from ..core.grid import Grid
from ..core.inputs import Floats, Indices, InputError, Lengths, PathLike
from ..electrostatics.average import MapAverage, MapModel
from ..electrostatics.maps import MAP_EXTENSIONS, DielectricMap, PotentialMap
from ..electrostatics.solver import Electrostatics
from ..files import Description, Field, FrameFile
from ..files.output import extension_of
from ..files.pictures import PICTURES
from ..running.analysis import Arrays, refuse
from ..running.options import Flag, option
from ..running.outputs import Exporter, Output
from ..running.selection import AtomChoice, find_atoms
from ..running.sources import Source, read_other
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


class MeanMap:
    """The sum of the maps of a model, which has the atoms that are read. `extent` has MapAverage's other keywords."""

    def __init__(self, model: MapModel, placement: Placement, extent: dict[str, Any]) -> None:
        self._model, self._placement = model, placement
        self._settings: dict[str, Any] = extent | {"fit": False if placement.fit is None else placement.fit}
        self.is_slow = isinstance(model, Electrostatics) or model.surface == "molecular"
        self.grid: Grid = MapAverage(model, placement.reference, **self._settings).grid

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
        return Description("maps", fields, attributes, constants | self._placement.record())

    def compute(self, analyzer: Analyzer, batch: Batch) -> Arrays:
        """The sum of a batch's maps."""
        model = copy.copy(self._model)  # This object must stay free of an Analyzer, to be sent to workers.
        model.analyzer = analyzer
        average = MapAverage(model, self._placement.reference, **self._settings)
        for row, frame in enumerate(batch.frames):
            average.add(batch.positions[row], box=None if batch.boxes is None else batch.boxes[row], firstFrame=frame)
        return {"map": average.getMap().values.ravel() * average.count}

    def make_map(self, mean: Floats) -> DielectricMap:
        """The map of the sum's mean."""
        kind = PotentialMap if isinstance(self._model, Electrostatics) else DielectricMap
        return kind(mean.reshape(self.grid.shape), self.grid)

    def save(self, file: FrameFile, path: str) -> None:
        """Writes the mean of a finished file."""
        self.make_map(file.map[0] / file.count[0]).save(path)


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
    reference: PathLike | None = option(
        None,
        "for a map or probes, a file to fit the frames to: by default the structure, or else the first frame",
        "FILE",
    )
    fit: "AtomChoice | bool" = option(
        True,
        "the atoms of the solute to fit on: by default all",
        python="False leaves the frames where they are.",
        flags=[
            Flag("", "", "TEXT"),
            Flag("--no-fit", "leave the frames where they are", more={"action": "store_false"}),
        ],
    )

    def _find_out_if_map(self) -> bool:
        """Sets `summed`, and refuses the options that then have no effect."""
        self.summed = extension_of(self.wanted["output"] or "") in MAP_EXTENSIONS + PICTURES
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
        if path is None and fitted is not None and source.has_own_positions:
            path = source.name
        reference = np.zeros((len(selection.read), 3))
        if path is None:
            reference[selection.rows(solute)] = source.read_frame(solute, selection.periodic, solute=True).positions[0]
        else:
            self.inputs.append(path)
            reference[selection.rows(solute)] = read_other(source, solute, path, False, solute=True)[0]
        self.takes_device = False
        return Placement(reference, None if fitted is None else selection.rows(fitted))

    def _average(self, mean: MeanMap) -> None:
        """Makes this the analysis of a mean map."""
        self._mean, self.is_slow = mean, mean.is_slow
        self.description = mean.describe(self.selection.read, self.selection.periodic)

    def list_outputs(self, trajectory: Trajectory) -> list[Output]:
        if not self.summed:
            return super().list_outputs(trajectory)
        pictures: dict[str, Exporter | None] = dict.fromkeys(PICTURES, self._mean.save)
        maps: dict[str, Exporter | None] = dict.fromkeys(MAP_EXTENSIONS, self._mean.save)
        return [Output(self.wanted["output"], maps | pictures), Output(self.wanted["plot"], pictures)]
