"""A measure's value for each atom in each frame."""

import os
from dataclasses import KW_ONLY
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..core.analyzer import Analyzer
from ..core.inputs import Floats, InputError, PathLike
from ..core.measure import MEASURE_TYPES, Measure, Parameters, native_measure
from ..electrostatics.maps import MAP_EXTENSIONS
from ..files import Field, FrameFile, Table, describeDensity
from ..files.density import count_sources, holds_product
from ..files.output import HDF5
from ..files.pictures import PICTURES
from ..files.reduce import average_by_residue
from ..forces import DensityForce
from ..running import export
from ..running.analysis import Analysis, Arrays, PairAnalysis, refuse
from ..running.options import option, required
from ..running.outputs import FRAMES, Exporter
from ..running.reporter import ForceReporter
from ..running.runner import FrameRun
from ..running.selection import AtomChoice, Selection, add_solute, find_atoms, find_everything, find_solute, moves
from ..running.simulation import SimulationSource
from ..running.sources import Source
from ..trajectory.trajectory import Batch, Trajectory
from ._maps import names_map
from ._measures import (
    FormulaParameters,
    Radii,
    Weights,
    add_radii,
    describe_parameters,
    find_numbers,
    measure_option,
    parameters_option,
    radii_option,
)
from ._profile import ResidueProfile, list_means
from ._solvent import MapOptions, SolventMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PER_RESIDUE = "store the mean over each residue's selected atoms instead"


class Density(MapOptions, PairAnalysis):
    """Measure how crowded each atom is in each frame, or map the mean number density of a solvent.

    The summary has each residue's mean over the frames, and the series the mean of each frame. A map has neither.
    """

    output_help: ClassVar[str] = (
        "every frame's values (.h5, .csv, or .npy as frames by atoms), or the first frame with each atom's mean as its "
        "B-factor (.pdb), or a map of the selected atoms to the nm^3 (.dx, .mrc, .ccp4)"
    )
    is_for_frames: ClassVar[bool] = True

    measure: Measure | None = measure_option()
    _: KW_ONLY
    select: "AtomChoice | None" = option(
        None,
        "the atoms that get a value: by default all, for an area the solute, and for a map water's oxygens",
        "TEXT",
    )
    sources: "AtomChoice | None" = option(
        None, "the atoms that count towards it: by default the same, and for an area the solute too", "TEXT"
    )
    radii: Radii = radii_option()
    weights: Weights | None = option(
        None,
        "multiply each source's term by its 'mass' (Da) or 'charge' (e), or by its number in a text or .npy file",
        "NAME|FILE",
        python="It may also be a number for every atom.",
    )
    parameters: Parameters | None = parameters_option()
    perResidue: bool = option(False, _PER_RESIDUE)

    def prepare(self, source: Source) -> None:
        refuse(True, self.list_given(), "is only for a map; write one, such as a .dx")
        self.measure = Measure(native_measure(self.measure))
        kind = MEASURE_TYPES[self.measure.name]
        default = find_solute(source) if kind.is_area and self.select is None else find_everything(source)
        if kind.is_area and self.sources is None and self.select is not None:
            is_followed = isinstance(self.select, str) and moves(source, self.select, self.follow)
            chosen = (
                source.scene.parse(str(self.select)).candidates
                if is_followed
                else find_atoms(source, "select", self.select)
            )
            self.sources = add_solute(source, source.scene.count_once(chosen) if is_followed else chosen)
        selection = self._select_pairs(source, default, has_images=not kind.keeps_molecules_whole)
        add_radii(selection, source, self.measure, self.radii)
        if self.weights is not None:
            selection.per_atom["weights"] = find_numbers(
                "weights", self.weights, source, selection.list_possible("sources")
            )
            self.inputs += [self.weights] if isinstance(self.weights, str | os.PathLike) else []
        self.describe(source, selection)

    def describe(self, source: Source, selection: Selection) -> None:
        """The part of `prepare` that is left once the atoms are known."""
        self.selection, measure = selection, Measure(native_measure(self.measure))
        self.description = describeDensity(
            measure, source.atoms, periodic=selection.periodic, perResidue=self.perResidue, **selection.for_file()
        )
        if self.parameters:
            needed = np.union1d(*map(selection.list_possible, ("particles", "sources")))
            parameters: Any = FormulaParameters(self.parameters, source, needed)
            selection.per_atom["parameters"], self.inputs = parameters, self.inputs + parameters.files
            self.description.constants |= describe_parameters(parameters[:])
        self.description.attributes |= selection.followed_attributes()
        if "sources" in selection.followed and holds_product(self.description):
            self.description.fields["sourceCounts"] = Field("float32", self.description.fields["values"].shape)
            self.description.dimensions["sourceCounts"] = self.description.dimensions["values"]

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        """The values and, if the sources of a distance product change, their number."""
        arrays = {"values": analyzer.density(batch.positions, self.measure, box=batch.boxes, **atoms)}
        if "sourceCounts" in self.description.fields:
            arrays["sourceCounts"] = count_sources(atoms["particles"], atoms["sources"], atoms.get("groups"))[None]
        return {name: self._in_columns(array, atoms["particles"]) for name, array in arrays.items()}

    def list_formats(self, trajectory: Trajectory) -> dict[str, Exporter | None]:
        return list_density_formats(trajectory)

    def specialize(self) -> Analysis:
        if not names_map(self.wanted["output"]):
            return self
        names = Density.list_options().keys() - SolventMap.list_options().keys() - {"perResidue"}
        given = {f"{name}=...": getattr(self, name) is not None for name in sorted(names)}
        refuse(True, given | {"perResidue=True": self.perResidue}, "is not for a map, which counts the selected atoms")
        solvent = SolventMap.copy_from(self)
        solvent.wanted = self.wanted
        return solvent

    def _in_columns(self, values: Floats, particles: Any) -> Floats:
        if has_gaps := "particles" in self.selection.followed:
            chosen, values = values, np.full((len(values), len(self.selection.particles)), np.nan)
            values[:, particles] = chosen
        residues = self.description.constants["atoms/residueIndex"]
        return average_by_residue(values, residues, skip_nan=has_gaps) if self.perResidue else values


def list_density_formats(trajectory: Trajectory) -> dict[str, Exporter | None]:
    """What a density file can be written as."""
    pdb = partial(export.write_density_pdb, trajectory=trajectory)
    maps: dict[str, Exporter | None] = dict.fromkeys(MAP_EXTENSIONS + PICTURES)  # Only for the list in an error.
    return {**FRAMES, ".csv": export.write_csv, ".npy": export.write_npy, ".pdb": pdb, **maps}


class Call(Density, FrameRun):
    """``TrajectoryAnalyzer.density``."""


class _LiveDensity(Density):
    """What a Force gives in its Context. For a single frame that is twice as quick as a sample."""

    def describe_force(self, source: Source, selection: Selection, force: DensityForce) -> None:
        self.describe(source, selection)
        self.is_as_stored = True
        self._force, self.takes_context, selection.read = force, True, np.arange(len(source.structure))

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        return {"values": self._in_columns(self._force.getValues(batch.positions)[None], None)}


class DensityReporter(ForceReporter):
    """Writes a DensityForce's values at regular steps."""

    _extensions: ClassVar[tuple[str, ...]] = (*HDF5, ".csv")

    file: PathLike = required("an HDF5 (.h5, .hdf5) or CSV (.csv) file. It is opened when the simulation first steps")
    force: DensityForce = required(
        "a Force in the System, which may lie inside a CustomCVForce, an ATMForce or Metadynamics"
    )
    _: KW_ONLY
    perResidue: bool = option(False, _PER_RESIDUE)

    def __post_init__(self) -> None:
        self._hold(DensityForce.cast(self.force))
        super().__post_init__()

    def _prepare(self, source: SimulationSource) -> Density:
        # A Force that acts is reported as it acts. Otherwise a complex is put in one image, as in a file.
        selection, is_bias = self._select(source), bool(self._force.getEnergyFunction())
        is_as_stored = selection.periodic or is_bias or source.find_assembly(selection.read, None) is None
        measure, parameters = self._force.getMeasure(), _list_fixed_parameters(self._described)
        if is_as_stored and not self.background:
            live = _LiveDensity(measure, parameters=parameters, perResidue=self.perResidue)
            live.describe_force(source, selection, self._force)
            return live
        for name in sorted(self._described._list_formula_parameters().keys() - parameters.keys()):
            cause = "background=True" if is_as_stored else "a reporter that puts a complex in one image"
            remedy = "leave background out" if is_as_stored else "make the Force periodic"
            raise InputError(
                f"{cause} cannot follow the global parameter '{name}' of the formula, which may change before a sample "
                f"is analysed; {remedy}, or define the name in the formula's text"
            )
        analysis = Density(measure, parameters=parameters, perResidue=self.perResidue)
        analysis.describe(source, selection)
        analysis.is_as_stored = is_as_stored
        analysis.shows_images = True  # In the last bits, which are to be those of the Force.
        return analysis

    def _list_settings(self, force: DensityForce) -> dict[str, Any]:
        parameters = describe_parameters(_list_fixed_parameters(force))
        return super()._list_settings(force) | {"measure": force.getMeasure()} | parameters


def _list_fixed_parameters(force: DensityForce) -> dict[str, Any]:
    """Those of a Force's formula that are not the Context's to change."""
    return {name: value for name, value in force._list_formula_parameters().items() if not isinstance(value, float)}


class DensityFile(FrameFile, kind="density"):
    """A density file. `values` is frames by columns, and `file[i]` is one row of it.

    Its summary and its picture give each residue's mean and standard deviation over the frames. They show a distance
    product as the geometric mean distance from the residue's atoms to their sources, in nm.
    """

    def __getitem__(self, index: int) -> NDArray[np.float64]:
        return np.asarray(self.frame(index)["values"])

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        return list_means(self, frames)

    def _summarize(self) -> Table:
        return ResidueProfile(self).table()

    def _draw(self, figure: "Figure") -> None:
        ResidueProfile(self).draw(figure)
