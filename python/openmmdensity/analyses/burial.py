"""How buried each residue is: its accessible area, its coordination, and its depth in the molecule."""

from dataclasses import KW_ONLY
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..core.analyzer import Analyzer
from ..core.inputs import Floats, InputError, Length, PathLike
from ..core.measure import Measure
from ..files import Description, Field, FrameFile, Table
from ..files.averages import Average, average
from ..files.density import count_sources
from ..files.pictures import draw_profile, lay_out_residues
from ..files.reduce import average_by_residue, reduce_rows
from ..running import export
from ..running.analysis import Analysis, Arrays
from ..running.options import option
from ..running.outputs import FRAMES, SUMMARY, Exporter, Output
from ..running.runner import Run
from ..running.selection import AtomChoice, Default, add_solute, find_atoms, find_solute, moves, select_atoms
from ..running.sources import Source
from ..trajectory.trajectory import Batch, Trajectory
from ._measures import Radii, add_radii, radii_option

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The largest accessible area of each amino acid in a chain, in nm^2: the theoretical values of Tien, Meyer, Sydykova,
#: Spielman and Wilke (PLoS ONE, 2013). They are for the probe below.
_LARGEST_AREAS = {
    "ALA": 1.29, "ARG": 2.74, "ASN": 1.95, "ASP": 1.93, "CYS": 1.67, "GLN": 2.25, "GLU": 2.23, "GLY": 1.04, "HIS": 2.24,
    "ILE": 1.97, "LEU": 2.01, "LYS": 2.36, "MET": 2.24, "PHE": 2.40, "PRO": 1.59, "SER": 1.55, "THR": 1.72, "TRP": 2.85,
    "TYR": 2.63, "VAL": 1.74,
}  # fmt: skip
_WATER_PROBE = 0.14
#: The heavy atoms of each within a chain.
_HEAVY_ATOMS = dict(zip(_LARGEST_AREAS, (5, 11, 8, 8, 6, 9, 9, 4, 10, 8, 8, 9, 8, 11, 7, 6, 7, 14, 12, 7), strict=True))
#: Force fields' names for states of protonation and bonding.
_STATES = {
    "ARG": "ARGN", "ASP": "ASH ASPH ASPP", "CYS": "CYX CYM CYS1 CYS2 CYSH", "GLU": "GLH GLUH GLUP",
    "HIS": "HID HIE HIP HSD HSE HSP HISA HISB HISD HISE HISH HIS1 HIS2", "LYS": "LYN LSN LYSH LYSN", "MET": "MSE",
}  # fmt: skip
_STANDARD_NAMES = {name: name for name in _LARGEST_AREAS} | {
    state: name for name, states in _STATES.items() for state in states.split()
}

#: Of the smooth counts, this one follows the accessible area closely. It leaves out an atom's own residue.
_COORDINATION = Measure.coordination(0.7, cutoff=1.2)
#: A residue with less than this part of its largest area is called buried.
BURIED_BELOW = 0.2


class Burial(Analysis):
    """Find how buried each residue is: its accessible area, coordination and depth.

    Only heavy atoms count. The summary has, for each residue, the mean and standard deviation over the frames of its
    accessible area (nm^2), its relative area, its coordination, and its geometric mean distance to the sources (nm).
    """

    output_help: ClassVar[str] = (
        "every frame's values (.h5), the summary (.csv), or the relative areas as B-factors (.pdb)"
    )

    _: KW_ONLY
    select: "AtomChoice | None" = option(
        None, "the atoms whose residues get a row: by default proteins and nucleic acids, or else the solute", "TEXT"
    )
    sources: "AtomChoice | None" = option(None, "the atoms that can bury them: by default those and the solute", "TEXT")
    radii: Radii = radii_option()
    probe: Length = option(_WATER_PROBE, "the radius of the solvent in nm", "NM")
    points: int = option(960, "the test points on each atom", "N")
    pdb: PathLike | None = option(None, "a file for the first frame, with the relative areas as B-factors", "FILE")

    def prepare(self, source: Source) -> None:
        self._area, composition = Measure.surfaceArea(self.probe, self.points), source.scene.composition

        def keep_heavy(name: str, atoms: NDArray[Any]) -> NDArray[Any]:
            if not len(heavy := atoms[composition.is_heavy[atoms]]):
                raise InputError(f"{name} has no heavy atoms, and burial is measured on those")
            return np.asarray(heavy)

        if self.select is not None:
            chosen = Default(find_atoms(source, "select", self.select, self.follow), "heavy")
        elif (is_polymer := composition.is_solute & composition.is_polymer).any():
            chosen = Default(np.flatnonzero(is_polymer), "the polymer's heavy atoms")
        else:
            chosen = find_solute(source)._replace(words="the solute's heavy atoms")
        particles, sources = keep_heavy("select", chosen.atoms), self.sources
        if sources is None:
            sources = add_solute(source, particles)
        elif not isinstance(sources, str) or not moves(source, sources, self.follow):
            sources = keep_heavy("sources", find_atoms(source, "sources", sources))
        self.selection = selection = select_atoms(source, chosen._replace(atoms=particles), sources, follow=self.follow)
        selection.allowed = (
            composition.is_heavy if selection.allowed is None else composition.is_heavy & selection.allowed
        )
        add_radii(selection, source, self._area, self.radii)
        atoms, residues = source.atoms, source.structure.resindices
        self._groups, self._residues = residues[selection.read], residues[particles]
        _, first, self._sizes = np.unique(self._residues, return_index=True, return_counts=True)
        largest = _find_largest_areas(np.asarray(atoms.residueName)[particles[first]], self._sizes)
        if not np.isclose(self._area.parameters["probe"], _WATER_PROBE):
            largest[:] = np.nan
        constants = atoms.selection(particles, selection.sources, None)
        units = {"areas": "nm^2", "coordinations": "dimensionless", "geometricMeanDistances": "nm"}
        self.description = Description(
            "burial",
            {name: Field("float64", largest.shape, unit) for name, unit in units.items()},
            self._area.parameters
            | {"periodic": selection.periodic, "numAtoms": len(atoms)}
            | selection.followed_attributes(),
            constants
            | {"radii": selection.per_atom["radii"], "largestAreas": largest}
            | atoms.constants(constants["particles"])
            | atoms.residue_constants(constants["particles"]),
            dict.fromkeys([*units, "largestAreas"], ("residue",)),
        )

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        """The sum of each residue's areas, and the means of the others."""

        def measure(kind: Measure | None = None, groups: NDArray[Any] | None = None) -> Floats:
            return analyzer.density(batch.positions, kind, box=batch.boxes, groups=groups, **atoms)

        particles, sources = atoms["particles"], atoms["sources"]
        partners = count_sources(particles, sources, None)
        crowding = np.zeros((len(batch.frames), len(particles)))
        if count_sources(particles, sources, self._groups).any():
            crowding = measure(_COORDINATION, self._groups)
        depths = average_by_residue(measure() / np.where(partners > 0, partners, np.nan), self._residues)
        return {
            "areas": average_by_residue(measure(self._area), self._residues) * self._sizes,
            "coordinations": average_by_residue(crowding, self._residues),
            "geometricMeanDistances": np.exp(depths),
        }

    def list_formats(self, trajectory: Trajectory) -> dict[str, Exporter | None]:
        return FRAMES | SUMMARY | {".pdb": partial(_write_pdb, trajectory=trajectory)}

    def list_outputs(self, trajectory: Trajectory) -> list[Output]:
        return [*super().list_outputs(trajectory), Output(self.pdb, {".pdb": self.list_formats(trajectory)[".pdb"]})]


class Call(Burial, Run[Table]):
    """``TrajectoryAnalyzer.burial``."""


def _find_largest_areas(names: NDArray[Any], sizes: NDArray[Any]) -> Floats:
    """For residues of these names and numbers of heavy atoms. It is NaN but for whole amino acids."""
    areas = np.full(len(names), np.nan)
    for index, (name, size) in enumerate(zip(np.char.upper(names).tolist(), sizes.tolist(), strict=True)):
        # Amber's ends of chains are NALA and CALA.
        standard = _STANDARD_NAMES.get(name) or (_STANDARD_NAMES.get(name[1:]) if name[:1] in "NC" else None)
        if standard is not None and size >= _HEAVY_ATOMS[standard]:
            areas[index] = _LARGEST_AREAS[standard]
    return areas


def _write_pdb(file: FrameFile, path: str, trajectory: Trajectory) -> None:
    table = file.summary()
    is_relative = bool(np.isfinite(table["relativeArea"]).all())
    means = table["relativeArea" if is_relative else "areaNm2"]
    meaning = f"the residue's mean {'relative ' * is_relative}accessible area over {len(file)} frames"
    of_atoms = means[np.unique(file.atoms["residueIndex"], return_inverse=True)[1]]
    export.write_pdb(
        path, trajectory, file.particles, of_atoms, meaning, "dimensionless" if is_relative else "nm^2", file.periodic
    )


class BurialFile(FrameFile, kind="burial"):
    """A burial file. Each field is frames by residues. Its series has the total area."""

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        return {"areaNm2": reduce_rows(self.areas, frames, lambda rows: rows.sum(1))}

    def _summarize(self) -> Table:
        columns: dict[str, NDArray[Any]] = {}
        quantities = self._quantities()
        for name, unit, (mean, spread, _) in quantities:
            columns |= {name + unit: mean, f"{name}Sd{unit}": spread}
        columns |= {f"{name}StandardError{unit}": each.error for name, unit, each in quantities}
        total = average(self.areas, lambda rows: self.areas[rows].sum(1)).describe(".2f", " nm²")
        note = f"The accessible area is {total}. Sd is the standard deviation over frames."
        relative = columns["relativeArea"]
        if known := int(np.isfinite(relative).sum()):
            note += f"\n{(relative < BURIED_BELOW).sum()} of {known} amino acids are buried: relative area below"
            note += f" {BURIED_BELOW}."
        if known < len(relative):
            note += "\nOnly whole standard amino acids, under a probe of 0.14 nm, have a relative area."
        formats = {name: ".1f" if name.startswith("coordination") else ".3f" for name in columns}
        unprinted = {name: None for name in columns if "StandardError" in name}
        return Table(self._residue_columns() | columns, note, formats | unprinted)

    def _draw(self, figure: "Figure") -> None:
        area, relative, coordination, distance = (values for *_, values in self._quantities())
        has_relative = bool(np.isfinite(relative[0]).mean() > 0.5)
        panels = [
            (relative, "relative area", "exposure to solvent") if has_relative else (area, "area (nm²)", "exposure"),
            (coordination, "coordination", "crowding by other residues"),
            (distance, "geometric mean\ndistance (nm)", "depth in the molecule: low at its centre"),
        ]
        figure.set_size_inches(9, 6.5)
        rows = figure.subplots(len(panels), sharex=True)
        residues = self._residue_columns()
        x = lay_out_residues(rows[-1].xaxis, residues["residueId"], residues["chainId"])
        for axes, ((mean, spread, _), label, title) in zip(rows, panels, strict=True):
            draw_profile(axes, x, mean, spread if len(self) > 1 else None, label)
            axes.set_title(title, loc="left", fontsize="medium")
        if has_relative:
            rows[0].axhline(BURIED_BELOW, color="0.4", linewidth=0.8, linestyle="--", label="buried below this")
        rows[0].set_ylim(bottom=0)
        rows[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0)

    def _quantities(self) -> list[tuple[str, str, Average]]:
        """Return the name, the unit and the average of each."""
        area = average(self.areas)
        return [
            ("area", "Nm2", area),
            ("relativeArea", "", area.times(1 / self.largestAreas)),
            ("coordination", "", average(self.coordinations)),
            ("geometricMeanDistance", "Nm", average(self.geometricMeanDistances)),
        ]
