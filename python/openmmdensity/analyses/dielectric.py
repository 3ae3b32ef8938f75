"""A solute's dielectric constant: at its atoms or at probe sites in each frame, or as a mean map."""

import copy
from dataclasses import KW_ONLY
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..core.analyzer import Analyzer
from ..core.grid import Grid
from ..core.inputs import InputError, Length, Lengths, PathLike, as_lengths, as_points
from ..electrostatics.apbs import ApbsInput
from ..electrostatics.dielectric import Dielectric, as_distance
from ..electrostatics.solver import Electrostatics
from ..files import Atoms, FrameFile, describeDensity
from ..files.output import extension_of
from ..files.pictures import PICTURES
from ..running.analysis import Analysis, Arrays, refuse
from ..running.options import option, required
from ..running.outputs import Exporter, Output
from ..running.runner import FrameRun
from ..running.selection import Selection
from ..running.simulation import SimulationSource
from ..running.sources import Source
from ..trajectory.proximity import get_host_analyzer
from ..trajectory.trajectory import Batch, Trajectory
from ._maps import MapReporter, MeanMap, PlacedAnalysis, Placement
from .density import list_density_formats

_DISTANCE = 0.4
_SPACING = "a map's step, in nm"
_PADDING = "a map's margin around the reference's solute, in nm"


class LocalDielectric(PlacedAnalysis):
    """Find a solute's local dielectric constant: its mean map, or its value at each atom or probe in each frame.

    At an atom its own residue is left out. With periodic images nothing is fitted. A map has no summary.
    """

    output_help: ClassVar[str] = (
        "the mean map (.dx, .mrc, .ccp4) or a picture of it (.png, .pdf, .svg); or every frame's values (.h5, .csv, "
        ".npy), or their means as B-factors (.pdb)"
    )
    is_for_frames: ClassVar[bool] = True

    _: KW_ONLY
    perResidue: bool = option(False, "give the mean around each residue's atoms instead")
    distance: Length | None = option(
        None,
        f"how far around them, in nm: by default {_DISTANCE}. With 0 it is the mean of the atoms' own values",
        "NM",
    )
    spacing: Length | None = option(None, f"{_SPACING}: by default 0.05, and for APBS as its energy needs", "NM")
    padding: Length = option(1.0, _PADDING, "NM")
    picture: PathLike | None = option(None, "with a map, a further file for its plot", "FILE")
    apbs: bool = option(False, "with the map of one frame, write input for APBS beside it. That needs charges")
    salt: float = option(0, "for APBS, the concentration of a 1:1 salt in mol/L", "MOLAR")
    temperature: float = option(298.15, "for APBS, in kelvin", "K")

    def prepare(self, source: Source) -> None:
        is_map, has_probes = self._find_out_if_map(), self.probes is not None
        refuse(
            not is_map,
            {"apbs=True": self.apbs, "picture=...": self.picture is not None},
            "needs a map as output, such as a .dx",
        )
        refuse(
            is_map or has_probes,
            {"perResidue=True": self.perResidue},
            "needs a table of atoms as output, such as a .csv",
        )
        refuse(
            extension_of(self.wanted["output"] or "") == ".pdb",
            {"probes=...": has_probes},
            "needs a table, such as a .csv",
        )
        refuse(not self.perResidue, {"distance=...": self.distance is not None}, "needs perResidue=True")
        self._distance = as_distance(_DISTANCE if self.distance is None else self.distance) if self.perResidue else 0
        refuse(not self.apbs, {"salt=...": self.salt != 0}, "is only for the input of APBS; see apbs=True")
        self.selection = selection = self._select_solute(source, has_images=True)
        refuse(selection.periodic, {"apbs=True": self.apbs}, "needs whole molecules without images; use periodic=False")
        radii, charges = self._read_parameters(source, selection.read)
        self._model = model = self._make_dielectric(radii, selection.rows(selection.particles))
        refuse(
            selection.periodic,
            {"surface='molecular'": model.surface == "molecular"},
            "has no images; use periodic=False",
        )
        if is_map or has_probes:
            self._placement = self._place(source, selection.particles)
        if self.apbs:
            self._apbs = self._make_apbs(source, self._require_charges(charges))
        if is_map:
            self._average(
                MeanMap(
                    model,
                    self._placement,
                    {"spacing": 0.05 if self.spacing is None else self.spacing, "padding": self.padding},
                )
            )
            return
        if self.probes is not None:
            count = len(sites := as_points(self.probes))
            self._sites = sites
            names, blank, numbers = [" ".join(map(str, site)) for site in self._sites], [""] * count, np.arange(count)
            probes = Atoms(names, blank, numbers, ["probe"] * count, numbers.astype(str), blank)
            self.description = describeDensity(model.measure, probes, periodic=selection.periodic)
            self.description.constants |= {"points": self._sites} | self._placement.record()
        else:
            model._require_gaussian("a value at each atom")
            selection.per_atom = {"groups": source.structure.resindices, "radii": np.zeros(len(source.structure))}
            selection.per_atom["radii"][selection.read] = radii
            self.description = describeDensity(
                model.measure,
                source.atoms,
                periodic=selection.periodic,
                perResidue=self.perResidue,
                **selection.for_file(),
            )
        self.description.attributes |= {"measure": "dielectric", "inside": model.inside, "outside": model.outside}
        self.description.attributes |= {"distance": self._distance} if self._distance else {}
        self.description.attributes |= {} if model.surface == "gaussian" else model._attributes()

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        if self.summed:
            return self._mean.compute(analyzer, batch)
        model = copy.copy(self._model)  # This object must stay free of an Analyzer, to be sent to workers.
        model.analyzer = analyzer
        if self.probes is not None:
            return {"values": model.at(self._placement.apply(batch), self._sites, box=batch.boxes)}
        if self.perResidue:
            return {
                "values": model.ofResidues(batch.positions, atoms["groups"], distance=self._distance, box=batch.boxes)
            }
        return {"values": model.ofAtoms(batch.positions, atoms["groups"], box=batch.boxes)}

    def list_formats(self, trajectory: Trajectory) -> dict[str, Exporter | None]:
        return list_density_formats(trajectory)

    def list_outputs(self, trajectory: Trajectory) -> list[Output]:
        outputs, output = super().list_outputs(trajectory), self.wanted["output"]
        if self.summed and self.picture != output:
            outputs.append(Output(self.picture, dict.fromkeys(PICTURES, self._mean.save)))
        if self.apbs and output is not None:
            names = self._apbs.getFiles(Path(output).with_suffix(".in"))
            outputs += [
                Output(path, {path.suffix: partial(self._write_apbs, key, names)}) for key, path in names.items()
            ]
        return outputs

    def _make_apbs(self, source: Source, charges: ArrayLike) -> ApbsInput:
        if source.moves:
            raise InputError(
                "apbs=True takes one frame, since the charges of one do not belong in the mean map of several; choose "
                "it with start=... and stop=..., or use the command 'solvation' for the energies of many"
            )
        positions = self._placement.apply(source.read_frame(self.selection.read, False, solute=True))[0]
        options: dict[str, Any] = {name: getattr(self, name) for name in ("spacing", "padding", "salt", "temperature")}
        model = copy.copy(self._model)
        model.analyzer = get_host_analyzer()
        return ApbsInput(model, positions, charges, fit=False, **options)

    def _write_apbs(self, key: str, names: dict[str, Path], file: FrameFile, path: str) -> None:
        self._apbs._write(key, names, path)


class Call(LocalDielectric, FrameRun):
    """``TrajectoryAnalyzer.dielectric``."""


class DielectricReporter(MapReporter):
    """Samples a map at regular steps, and keeps the mean so far in a file, which is never seen half written.

    The sum that ``append`` continues is kept beside it, in FILE.sum.h5.
    """

    dielectric: Dielectric | Electrostatics = required("what is mapped: the dielectric constant, or the potential")
    _: KW_ONLY
    reference: Lengths | None = option(
        None, "the positions in nm that frames are fitted to: by default those at the start"
    )
    grid: Grid | None = option(None, "by default it reaches ``padding`` beyond the reference's solute")
    fit: ArrayLike | bool = option(
        True, "the atoms to superpose: their indices, True for the solute, or False for none"
    )
    spacing: Length = option(0.05, _SPACING)
    padding: Length = option(1.0, _PADDING)

    def __post_init__(self) -> None:
        if not isinstance(self.dielectric, Dielectric | Electrostatics):
            raise InputError(
                f"dielectric must be a Dielectric or an Electrostatics, got {type(self.dielectric).__name__}"
            )
        super().__post_init__()

    def _prepare(self, source: SimulationSource) -> Analysis:
        model, everything = self.dielectric, np.arange(len(source.structure))
        if len(model.radii) != len(everything):
            raise InputError(f"the model has {len(model.radii)} atoms, but the System has {len(everything)} particles")
        analysis = LocalDielectric()
        analysis.selection, analysis.summed, analysis.takes_device = Selection(model.solute, everything), True, False
        analysis.selection.is_solute = True
        if self.reference is not None:
            reference = as_lengths("reference", self.reference)
        elif source.earlier is not None:
            reference = source.earlier.constants["reference"]
        else:
            reference = source.scene.positions.copy()
            if (assemble := source.find_assembly(everything, model.solute)) is not None:
                assemble(reference[None], source.scene.box[None])
        fit = None if self.fit is False else model.checkAtoms("fit", model.solute if self.fit is True else self.fit)
        extent = {"grid": self.grid, "spacing": self.spacing, "padding": self.padding}
        analysis._average(MeanMap(model, Placement(reference, fit), extent))
        self._mean = analysis._mean
        return analysis
