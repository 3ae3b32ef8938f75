"""The MM/PBSA energy of binding, from the frames of the complex alone."""

import os
from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..core.analyzer import Analyzer
from ..core.inputs import Floats, InputError, PathLike
from ..core.measure import Measure
from ..electrostatics import forcefield
from ..electrostatics.dielectric import sum_by_group
from ..electrostatics.solver import Electrostatics
from ..files import Field, FrameFile, Table
from ..files.averages import average
from ..files.identities import label_atoms, label_residues
from ..files.pictures import draw_ranking
from ..files.reduce import reduce_rows
from ..running.analysis import Arrays
from ..running.options import option
from ..running.runner import Run
from ..running.selection import AtomChoice, Default, find_atoms, find_solute
from ..running.sources import Source
from ..trajectory.matching import match_atoms
from ..trajectory.readers.formats import extension_of, format_of, read_structure
from ..trajectory.readers.opening import reading
from ..trajectory.trajectory import Batch
from ._measures import describe_parameters
from ._solute import find_rows, model_option, open_system, solver_option
from .solvation import Solvation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The field of each term, and its name in print.
_TERMS = {"coulomb": "Coulomb", "lennardJones": "Lennard-Jones", "polar": "polar", "nonpolar": "nonpolar"}
_INSIDE = 1
# The errors at the grid's faces, and those of stopping early, mostly cancel between the complex and its parts.
_SOLVER = {"padding": 0.4, "tolerance": 1e-4}
_SURFACE_TENSION = 2.268  # 0.00542 kcal/mol/A^2, as in the MM/PBSA input of AmberTools' FEW.
_LONGEST_BOND = 0.35  # In nm.
_DRAWN_SHARES = 16


class Binding(Solvation):
    """Find each frame's MM/PBSA energy of binding, without entropy, and each residue's share.

    The summary has the shares of the Coulomb, Lennard-Jones, polar and nonpolar terms in kJ/mol and of the buried area,
    the most favourable first. The series has each frame's sums.
    """

    output_help: ClassVar[str] = "every frame's shares (.h5), or the series (.csv)"

    _: KW_ONLY
    select: "AtomChoice | None" = option(None, "the complex: by default the solute and the part", "TEXT")
    part: "AtomChoice | None" = option(None, "the atoms that bind to the rest, such as a ligand. It is needed", "TEXT")
    system: PathLike | None = option(
        None,
        "the force field, as a prmtop file or an OpenMM System in .xml: by default the structure, if that is a prmtop",
        "FILE",
    )
    radii: PathLike | None = option(
        None,
        "a PQR file or an OpenMM System as .xml, for its radii alone: by default those of the prmtop or the structure, "
        "or radii by element",
        "FILE",
    )
    model: Mapping[str, Any] | None = model_option(_INSIDE)
    solver: Mapping[str, Any] | None = solver_option(**_SOLVER)
    surfaceTension: float = option(_SURFACE_TENSION, "the nonpolar term for the buried area, in kJ/mol/nm^2", "X")

    def prepare(self, source: Source) -> None:
        if self.part is None:
            raise InputError("say which atoms bind to the rest with part=..., such as 'resname LIG'")
        if not 0 <= self.surfaceTension < np.inf:
            raise InputError(f"surfaceTension=... must be finite and not negative, got {self.surfaceTension}")
        part = find_atoms(source, "part", self.part, self.follow)
        whole = None if self.select is not None else Default(np.union1d(find_solute(source).atoms, part), "the complex")
        selection = self._select_solute(source, has_images=False, default=whole)
        atoms = selection.particles = selection.read
        field = self._read_force_field(source, atoms)
        self._sides = np.isin(atoms, part).astype(np.int32)
        _require_two_molecules(source, atoms, field, self._sides)

        if field.radii is not None and self.radii is None and self.extraRadii:
            raise InputError("extraRadii=... cannot be mixed with a prmtop's radii; give all in a file with radii=...")
        radii = self._read_parameters(source, atoms)[0] if field.radii is None or self.radii else field.radii
        self.model = {"inside": _INSIDE} | dict(self.model or {})
        dielectric = self._make_dielectric(radii, solves=True)
        options: Arrays = _SOLVER | dict(self.solver or {})
        self.describe(source, selection, Electrostatics(dielectric, field.charges, **options))
        self._coulomb = forcefield.make_coulomb(field.charges, dielectric.inside)
        self._van_der_waals, self._probe = field.van_der_waals, dielectric.probe

        description, shape = self.description, self.description.fields["shares"].shape
        description.kind = "binding"
        description.fields = dict.fromkeys(_TERMS, Field("float64", shape, "kJ/mol"))
        description.fields["buriedAreas"] = Field("float64", shape, "nm^2")
        description.dimensions = dict.fromkeys(description.fields, description.dimensions["shares"])
        description.attributes["surfaceTension"] = float(self.surfaceTension)
        for number, term in enumerate(field.van_der_waals):
            description.attributes[f"formula{number}"] = term.text
            description.constants |= describe_parameters(term.parameters, f"parameters{number}")

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        """Each atom has half the energy of its pairs with the other side."""
        positions = batch.positions

        def find_shares(term: forcefield.PairTerm) -> Floats:
            return analyzer.density(positions, term.measure, groups=self._sides, parameters=term.parameters) / 2

        buried = np.array([self._find_buried(analyzer, frame) for frame in positions])
        shares = {
            "coulomb": find_shares(self._coulomb),
            "lennardJones": sum(map(find_shares, self._van_der_waals), np.zeros(buried.shape)),
            "polar": self._solver._solvate(positions, batch.frames[0], analyzer, self._part)["shares"],
            "nonpolar": 0 - self.surfaceTension * buried,
            "buriedAreas": buried,
        }
        residues = self.description.constants["atoms/residueIndex"]
        return shares if self.perAtom else {name: sum_by_group(each, residues) for name, each in shares.items()}

    def _find_buried(self, analyzer: Analyzer, frame: Floats) -> Floats:
        """The accessible area that each atom loses. The complex and its two sides are the systems of one batch."""
        count, apart = len(frame), np.argsort(self._sides, kind="stable")
        rows, systems = np.append(np.arange(count), apart), [0, count, 2 * count - int(self._sides.sum()), 2 * count]
        measure = Measure.surfaceArea(self._probe)
        areas = analyzer.density(frame[rows], measure, systems=systems, radii=self._solver.radii[rows])
        buried = -areas[:count]
        buried[apart] += areas[count:]
        return buried

    def _read_force_field(self, source: Source, atoms: NDArray[Any]) -> forcefield.ForceField:
        path = source.name if self.system is None else os.fspath(self.system)
        self.inputs.append(path)
        if format_of(path).name == "prmtop":
            structure = source.structure if self.system is None else read_structure(path)
            with reading(path):
                field = forcefield.read_prmtop(path, structure.columns["charges"], structure.bonds)
            return field.of(match_atoms(source.structure, atoms, structure, path))
        if self.system is None or extension_of(path) != "xml":
            raise InputError(
                f"Lennard-Jones parameters cannot be read from {path}; give a prmtop file or a serialized OpenMM "
                "System (.xml) with system=..."
            )
        system = open_system(path)
        return forcefield.read_system(system).of(find_rows(source, atoms, system.getNumParticles(), path))


def _require_two_molecules(
    source: Source, atoms: NDArray[Any], field: forcefield.ForceField, sides: NDArray[Any]
) -> None:
    """Refuses a force field of other atoms, and one in which more than pair energies change as the sides part."""

    def name(pair: NDArray[Any]) -> str:
        return " and ".join(map(source.structure.name_atom, atoms[pair]))

    positions = source.read_frame(atoms, False, solute=True).positions[0]
    lengths = np.linalg.norm(np.diff(positions[field.bonds], axis=1)[:, 0], axis=1)
    are_atoms = (source.structure.elements[atoms][field.bonds] != "").all(1)
    for row in np.flatnonzero(are_atoms & (lengths > _LONGEST_BOND))[:1]:
        raise InputError(
            f"the force field bonds {name(field.bonds[row])}, which are {lengths[row]:.2f} nm apart; it must have the "
            "structure's atoms in the same order, and molecules must be whole"
        )
    pairs = np.vstack([field.bonds, field.exceptions])
    for pair in pairs[sides[pairs[:, 0]] != sides[pairs[:, 1]]][:1]:
        raise InputError(
            f"the force field has a bond or an exception between {name(pair)}, so the part cannot leave the rest; "
            "choose whole molecules with part=..."
        )


class Call(Binding, Run[Table]):
    """``TrajectoryAnalyzer.binding``."""


class BindingFile(FrameFile, kind="binding"):
    """A binding file. Each field is frames by residues, or by atoms. Its series has their sums."""

    _step_heading = "frame"

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        sums = {name: reduce_rows(data, frames, lambda rows: rows.sum(1)) for name, data in self._terms.items()}
        columns = {f"{name}KjMol": column for name, column in sums.items()}
        areas = reduce_rows(self.buriedAreas, frames, lambda rows: rows.sum(1))
        return columns | {"totalKjMol": np.sum(list(sums.values()), 0), "buriedAreaNm2": areas}

    @property
    def _terms(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _TERMS}

    def _summarize(self) -> Table:
        total = average(self.polar, lambda rows: sum(data[rows] for data in self._terms.values()))
        found = {(name, "KjMol"): average(data) for name, data in self._terms.items()}
        found |= {("total", "KjMol"): total, ("buriedArea", "Nm2"): average(self.buriedAreas)}
        columns = {name + unit: each.mean for (name, unit), each in found.items()}
        formats: dict[str, str | None] = dict.fromkeys(columns, ".2f")
        for (name, unit), each in found.items():
            columns |= {f"{name}Sd{unit}": each.spread, f"{name}StandardError{unit}": each.error}
        formats = dict.fromkeys([*columns, "residueIndex", "element"]) | formats
        is_part = np.isin(self.atoms["index"], self.part)
        if self.residues:
            is_part = np.isin(self.residues["index"], self.atoms["residueIndex"][is_part])
        names = (self._residue_columns() if self.residues else self.atoms) | {"side": np.where(is_part, "part", "rest")}
        order = np.argsort(total.mean, kind="stable")
        return Table({name: column[order] for name, column in (names | columns).items()}, self._describe(), formats)

    def _describe(self) -> str:
        names = [f"{name} (kJ/mol)" for name in (*_TERMS.values(), "total")] + ["buried area (nm²)"]
        sums = average(np.column_stack(list(self._list_values(slice(None)).values())))
        columns = dict(zip(("mean", "standard deviation", "standard error"), sums, strict=True))
        note = "Entropy is left out, so the total is no free energy."
        if np.isnan(sums.error).any():
            note += " A standard error is nan where the run is too short to tell."
        return f"\n{Table({'': names} | columns, note, dict.fromkeys(columns, '.2f'))}"

    def _draw(self, figure: "Figure") -> None:
        figure.set_size_inches(8, 7.4)
        grid = figure.add_gridspec(2, height_ratios=[2, 3])
        curve, terms = figure.add_subfigure(grid[0]).subplots(1, 2, width_ratios=[3, 2])
        *energies, _ = self._list_values(slice(None)).values()
        self._draw_series(curve, energies[-1])
        curve.set_ylabel("total (kJ/mol)")
        curve.set_title("MM/PBSA, without entropy", fontsize="medium")
        sums = average(np.column_stack(energies))
        draw_ranking(terms, [*_TERMS.values(), "total"], sums.mean, sums.error, "mean (kJ/mol)")

        table, shares = self._summarize(), figure.add_subfigure(grid[1]).subplots()
        rows = np.sort(np.argsort(-abs(table["totalKjMol"]))[:_DRAWN_SHARES])
        if self.residues:
            names = label_residues(table["chainId"], table["residueName"], table["residueId"])[rows]
        else:
            names = label_atoms(self.atoms, table["index"][rows])
        mean, error, sides = (table[name][rows] for name in ("totalKjMol", "totalStandardErrorKjMol", "side"))
        draw_ranking(
            shares, names, mean, error, "mean share of the total (kJ/mol)", np.where(sides == "part", "C1", "C0")
        )
        shares.set_title(f"the {len(rows)} largest shares; the part's are orange", fontsize="medium")
