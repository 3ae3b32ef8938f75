"""A solute's polar solvation energy in each frame, or that of a complex less its two parts."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..core.analyzer import Analyzer
from ..core.inputs import InputError
from ..electrostatics.dielectric import sum_by_group
from ..electrostatics.solver import Electrostatics
from ..files import Description, Field, FrameFile, Table
from ..files.averages import average
from ..files.pictures import lay_out_residues
from ..running.analysis import Arrays
from ..running.options import option
from ..running.outputs import FRAMES, SERIES, Exporter
from ..running.runner import Run
from ..running.selection import AtomChoice, Selection, find_atoms
from ..running.sources import Source
from ..trajectory.trajectory import Batch, Trajectory
from ._solute import SoluteAnalysis, record_solver, solver_option

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PARTS = ("complex", "part", "rest")


class Solvation(SoluteAnalysis):
    """Find each frame's polar solvation energy from the Poisson-Boltzmann equation, and each residue's share.

    The summary has the mean of each share in kJ/mol, and the series each frame's energy.
    """

    output_help: ClassVar[str] = "every frame's energy and shares (.h5), or the series (.csv)"
    has_images: ClassVar[bool] = False

    _: KW_ONLY
    part: "AtomChoice | None" = option(
        None,
        "some atoms, such as a ligand: give the solute's energy less that of this part and that of the rest",
        "TEXT",
    )
    solver: Mapping[str, Any] | None = solver_option()
    perAtom: bool = option(False, "give the shares of atoms, and not of residues")

    def prepare(self, source: Source) -> None:
        selection = self._select_solute(source, has_images=False)
        radii, charges = self._read_parameters(source, selection.read)
        dielectric = self._make_dielectric(radii, selection.rows(selection.particles), solves=True)
        self.describe(
            source, selection, Electrostatics(dielectric, self._require_charges(charges), **(self.solver or {}))
        )

    def describe(self, source: Source, selection: Selection, solver: Electrostatics) -> None:
        """The part of `prepare` that is left once there is a solver, which has the atoms that are read."""
        self.selection, self._solver, self._part, self.is_slow = selection, solver, None, True
        attributes, constants = record_solver(solver, selection.read)
        solute, atoms = constants["particles"], source.atoms
        residues = {} if self.perAtom else atoms.residue_constants(solute)
        constants |= atoms.constants(solute) | residues
        count = len(residues.get("residues/index", solute))
        fields = {"energy": Field("float64", unit="kJ/mol"), "shares": Field("float64", (count,), "kJ/mol")}
        if self.part is not None:
            part = solute[np.isin(solute, find_atoms(source, "part", self.part, self.follow))]
            if len(part) in (0, len(solute)):
                raise InputError(
                    f"part=... matches {len(part)} of the solute's {len(solute)} atoms, so there is one part"
                )
            fields["energies"], constants["part"] = Field("float64", (len(_PARTS),), "kJ/mol"), part
            self._part = selection.rows(part)
        dimensions: Arrays = {"shares": ("particle" if self.perAtom else "residue",), "energies": ("solute",)}
        self.description = Description(
            "solvation", fields, attributes | {"numAtoms": len(atoms)}, constants, dimensions
        )

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        arrays = self._solver._solvate(batch.positions, batch.frames[0], analyzer, self._part)
        if not self.perAtom:
            arrays["shares"] = sum_by_group(arrays["shares"], self.description.constants["atoms/residueIndex"])
        return {name: arrays[name] for name in self.description.fields}

    def list_formats(self, trajectory: Trajectory) -> dict[str, Exporter | None]:
        return FRAMES | SERIES


class Call(Solvation, Run[Table]):
    """``TrajectoryAnalyzer.solvation``."""


class SolvationFile(FrameFile, kind="solvation"):
    """A solvation file. Its series has each frame's energy."""

    _step_heading = "frame"

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        if "energies" not in self.description.fields:
            return {"energyKjMol": self.energy[frames]}
        parts = {f"{name}KjMol": column for name, column in zip(_PARTS, self.energies[frames].T, strict=True)}
        return {"differenceKjMol": self.energy[frames]} | parts

    def _summarize(self) -> Table:
        columns = dict(zip(("meanKjMol", "stdKjMol", "standardErrorKjMol"), average(self.shares), strict=True))
        names, total = self._residue_columns() if self.residues else self.atoms, average(self.energy)
        words = (
            total.describe(".1f", " kJ/mol", f" over {len(self)} frames")
            if len(self) > 1
            else f"{total.mean:.1f} kJ/mol"
        )
        return Table(names | columns, f"{self._name_energy().capitalize()}: {words}.", dict.fromkeys(columns, ".2f"))

    def _draw(self, figure: "Figure") -> None:
        figure.set_size_inches(7, 5.6)
        above, below = figure.subplots(2)
        self._draw_series(above, self.energy[:])
        above.set(ylabel="energy (kJ/mol)", title=self._name_energy())
        mean = average(self.shares).mean
        if self.residues:
            below.bar(lay_out_residues(below.xaxis, self.residues["id"], self.residues["chainId"]), mean)
        else:
            below.vlines(self.atoms["index"], 0, mean, linewidth=1)
            below.set_xlabel("atom index")
        below.set_ylabel("mean share (kJ/mol)")

    def _name_energy(self) -> str:
        return "polar solvation energy" + " of the complex less its parts" * ("energies" in self.description.fields)
