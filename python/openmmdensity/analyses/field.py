"""The potential and the field at sites in each frame, or the mean map of the potential."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from openmm import Context

from ..core.analyzer import Analyzer
from ..core.inputs import InputError, Lengths, as_points
from ..electrostatics.solver import Electrostatics
from ..files import Description, Field, FrameFile, Table
from ..files.averages import average
from ..files.identities import label_atoms
from ..files.pictures import plain
from ..running.analysis import Analysis, Arrays, refuse
from ..running.options import Flag, option, required
from ..running.outputs import FRAMES, SERIES, Exporter
from ..running.reporter import Reporter
from ..running.runner import Run
from ..running.selection import AtomChoice, Selection, find_atoms, find_everything, find_groups
from ..running.simulation import SimulationSource
from ..running.sources import Source
from ..trajectory.boxes import is_box
from ..trajectory.trajectory import Batch, Trajectory
from ._maps import MeanMap, PlacedAnalysis, Placement
from ._solute import record_solver, solver_option
from .solvation import Solvation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: A field of 1 kJ/mol/nm/e in MV/cm: 1e3 / (Faraday's constant) V/nm.
MV_PER_CM = 1e4 / 96485.33212

_MOST_CURVES = 10
_DIMENSIONS: Arrays = dict.fromkeys(("potential", "field", "along", "sites", "points"), ("site", "xyz"))
_DIMENSIONS["siteAtoms"] = ("site", "end")
_BOND = Flag(
    "--bond",
    "take the field along the bond from the atom of one selection to that of another; repeatable",
    ("FROM", "TO"),
    more={"action": "append"},
)


def _exclude_option() -> str | ArrayLike | None:
    return option(
        "bonded",
        "the charges that a site leaves out, of which 'bonded' are its residue's and those within two bonds",
        choices=("bonded", "residue", "chain", "segment", "atom"),
        python="Else they are its 'residue', 'chain' or 'segment', its label in a list, or for None itself.",
    )


class ElectricField(PlacedAnalysis):
    """Find the electric field and the potential at atoms, along bonds or at probes; or the mean map of the potential.

    The summary has the mean at each site, with fields in MV/cm. A map has none.
    """

    output_help: ClassVar[str] = (
        "every frame's values (.h5), the series (.csv), or without sites the potential's mean map (.dx, .mrc, .ccp4)"
    )

    _: KW_ONLY
    atoms: "AtomChoice | None" = option(None, "take the field at each of these atoms", "TEXT")
    bonds: "Sequence[Sequence[AtomChoice]] | None" = option(
        None,
        "take the field along bonds instead, positive from the first atom to the second",
        python='They are pairs of choices, as in ``[("resid 7 and name C", "resid 7 and name O")]``, matched in order.',
        flags=[_BOND],
    )
    exclude: str | ArrayLike | None = _exclude_option()
    sources: "AtomChoice | None" = option(
        None, "the atoms whose charges count: by default the solute, or in an explicit sum all", "TEXT"
    )
    explicit: bool = option(False, "use no dielectric, but sum Coulomb's law over the solvent's atoms too")
    solver: Mapping[str, Any] | None = solver_option()

    def prepare(self, source: Source) -> None:
        given = {"atoms=...": self.atoms is not None, "bonds=...": self.bonds is not None}
        for_sites = given | {"sources=...": self.sources is not None, "explicit=True": self.explicit}
        refuse(self._find_out_if_map(), for_sites, "is not for a map; write a table, such as a .csv")
        if not self.summed and sum(given.values()) + (self.probes is not None) != 1:
            raise InputError("give one of atoms=..., bonds=... and probes=..., or a map such as a .dx as the output")
        keywords = {f"{name}=...": True for name in (*(self.model or ()), *(self.solver or ()))}
        refuse(self.explicit, keywords, "needs a dielectric; leave out explicit=True")
        refuse(
            not self.explicit, {"periodic=True": bool(source.choice)}, "needs explicit=True, as a solute must be whole"
        )

        is_placed = self.summed or self.probes is not None
        sites = as_points([]) if self.summed else self._find_sites(source)
        sources = None if self.sources is None else find_atoms(source, "sources", self.sources, self.follow)
        if self.explicit:
            solute, sources = self._select_coulomb(source, sources, None if is_placed else sites.ravel()), None
        else:
            whole = self._select_solute(source, has_images=False)
            self.selection, solute = Selection(whole.particles, None if is_placed else sites.ravel()), whole.particles
            self.selection.words, self.selection.is_solute = whole.words, True
            for index in np.setdiff1d([] if sources is None else sources, solute)[:1]:
                raise InputError(
                    f"sources=... has atom {index}, which is not in the solute; see select=... and explicit=True"
                )
        placement = self._place(source, solute) if is_placed else None
        solver = self._make_solver(source)
        if self.summed and placement is not None:
            extent = {name: value for name, value in (self.solver or {}).items() if name in ("spacing", "padding")}
            self._average(MeanMap(solver, placement, extent))
            return
        self.describe(source, self.selection, solver, sites, sources, placement)

    def describe(
        self,
        source: Source,
        selection: Selection,
        solver: Electrostatics,
        sites: NDArray[Any],
        sources: NDArray[Any] | None,
        placement: Placement | None = None,
    ) -> None:
        """The part of `prepare` that is left once there is a solver, which has the atoms that are read.

        The sites are points (Q, 3), atoms (Q, 1) or bonds (Q, 2).
        """
        self.selection, self._solver, self._placement = selection, solver, placement
        self.is_slow, count, atoms = solver.dielectric is not None, len(sites), source.atoms
        attributes, constants = record_solver(solver, selection.read, selection.periodic)
        groups = None
        if sites.shape[1] < 3 and self.exclude is not None and not self._excludes("atom"):
            groups = find_groups(source, "residue" if self._excludes("bonded") else self.exclude)
        constants |= {
            name: array.astype(np.int32)
            for name, array in {"groups": groups, "sources": sources}.items()
            if array is not None
        }
        fields = {
            "potential": Field("float64", (count,), "kJ/mol/e"),
            "field": Field("float64", (count, 3), "kJ/mol/nm/e"),
        }
        self._request = {
            "groups": None if groups is None else groups[selection.read],
            "sources": None if sources is None else selection.rows(sources),
        }
        if sites.shape[1] == 3:
            self._request["points"] = sites
            constants |= {"points": sites, "sites": np.array([" ".join(f"{x:g}" for x in site) for site in sites])}
            constants |= {} if placement is None else placement.record()
        else:
            self._request |= (
                {"atoms": selection.rows(sites[:, 0])} if sites.shape[1] == 1 else {"bonds": selection.rows(sites)}
            )
            table = atoms.constants(np.unique(sites).astype(np.int32))
            names = label_atoms({name.removeprefix("atoms/"): column for name, column in table.items()}, sites)
            constants |= table | {
                "siteAtoms": sites.astype(np.int32),
                "sites": np.array([" > ".join(row) for row in names]),
            }
        if sites.shape[1] == 2:
            fields["along"] = Field("float64", (count,), "kJ/mol/nm/e")
        self.description = Description(
            "field",
            fields,
            attributes | {"periodic": selection.periodic, "numAtoms": len(atoms)},
            constants,
            _DIMENSIONS,
        )

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        if self.summed:
            return self._mean.compute(analyzer, batch)
        positions = batch.positions if self._placement is None else self._placement.apply(batch)
        return self._solver._sample(positions, batch.boxes, batch.frames[0], analyzer, **self._request)

    def list_formats(self, trajectory: Trajectory) -> dict[str, Exporter | None]:
        return FRAMES | SERIES

    def _excludes(self, name: str) -> bool:
        return isinstance(self.exclude, str) and self.exclude == name

    def _select_coulomb(self, source: Source, sources: NDArray[Any] | None, sites: NDArray[Any] | None) -> NDArray[Any]:
        """Sets the selection of a sum over these sources, and returns the solute if probes need one to stand by."""
        charged = find_everything(source).atoms if sources is None else sources
        periodic = source.is_periodic(charged)
        solute = self._select_solute(source, True).particles if sites is None and not periodic else charged
        self.selection = Selection(charged, solute if sites is None else sites, periodic)
        return solute

    def _make_solver(self, source: Source) -> Electrostatics:
        """The solver of the atoms that are read, of which the selection's particles have charges."""
        selection = self.selection
        rows, links = selection.rows(selection.particles), source.scene.composition.links
        radii, charges = np.zeros((2, len(selection.read)))
        radii[rows], charges[rows] = self._read_parameters(source, selection.particles, needs_radii=not self.explicit)
        bonds = selection.rows(links[:, np.isin(links, selection.read).all(0)].T)
        options: Arrays = {"covalentBonds": bonds, "excludeBonded": 2 * self._excludes("bonded")}
        return Electrostatics(
            None if self.explicit else self._make_dielectric(radii, rows, solves=True),
            self._require_charges(charges),
            **options | dict(self.solver or {}),
        )

    def _find_sites(self, source: Source) -> NDArray[Any]:
        if self.atoms is not None:
            return find_atoms(source, "atoms", self.atoms, self.follow)[:, None]
        rows = [] if self.probes is None else [as_points(self.probes)]
        for pair in self.bonds if self.bonds is not None else ():
            if isinstance(pair, str) or len(pair) != 2:
                raise InputError(f"each of bonds=... must be a pair of choices of atoms, got {pair!r}")
            ends = ([end] if isinstance(end, int | np.integer) else end for end in pair)
            first, second = (find_atoms(source, "bonds", end, self.follow) for end in ends)
            if len(first) != len(second):
                raise InputError(
                    f"the ends of a bond must have equally many atoms, but {pair[0]!r} has {len(first)} "
                    f"and {pair[1]!r} has {len(second)}"
                )
            rows.append(np.column_stack([first, second]))
        if not sum(map(len, rows)):
            raise InputError("there are no sites in bonds=... or probes=...")
        return np.concatenate(rows)


class Call(ElectricField, Run[Table]):
    """``TrajectoryAnalyzer.field``."""


class ElectrostaticsReporter(Reporter):
    """Writes the potential and the field at sites to a field file, or without sites the energy to a solvation file.

    It needs no Force in the System. Without a dielectric it takes nearest images if the System is periodic.
    """

    solver: Electrostatics = required("it has a charge for every particle of the System")
    _: KW_ONLY
    points: Lengths | None = option(None, "sites that stand still, as for ``Electrostatics.field``")
    atoms: "AtomChoice | None" = option(None, "in their place, sites that follow these atoms")
    bonds: "Sequence[Sequence[AtomChoice]] | None" = option(
        None, "in their place, pairs of atoms to take the field along"
    )
    groups: str | ArrayLike | None = _exclude_option()
    sources: "AtomChoice | None" = option(None, "the atoms whose charges count at the sites: by default the solver's")
    part: "AtomChoice | None" = option(
        None, "without sites: give the energy less that of these atoms and that of the rest"
    )
    follow: bool | None = option(None, "False keeps the first atoms of a selection that depends on positions")
    perAtom: bool = option(False, "without sites: give the energy's shares for atoms, and not for residues")

    def __post_init__(self) -> None:
        if not isinstance(self.solver, Electrostatics):
            raise InputError(f"solver must be an Electrostatics, got {type(self.solver).__name__}")
        sites: list[Any] = [each for each in (self.points, self.atoms, self.bonds) if each is not None]
        if len(sites) > 1 or any(not np.size(each) for each in sites):
            raise InputError("give at most one of points, atoms and bonds, with at least one site")
        has_groups = not (isinstance(self.groups, str) and self.groups == "bonded") and self.groups is not None
        if has_groups and self.points is not None:
            raise InputError("groups has no effect at points, which belong to no group; choose charges with sources")
        if (self.perAtom or self.part is not None) if sites else (has_groups or self.sources is not None):
            raise InputError(
                "groups and sources are only for sites, and part and perAtom only for the energy without them"
            )
        super().__post_init__()

    def _prepare(self, source: SimulationSource) -> Analysis:
        solver, count = self.solver, len(source.structure)
        solver._require_parameters(source.context)
        if len(solver.charges) != count:
            raise InputError(f"the solver has {len(solver.charges)} charges, but the System has {count} particles")
        selection = Selection(solver.solute, np.arange(count), solver.dielectric is None and is_box(source.scene.box))
        selection.is_solute = solver.dielectric is not None
        if self.points is None and self.atoms is None and self.bonds is None:
            energy = Solvation(part=self.part, follow=self.follow, perAtom=self.perAtom)
            energy.describe(source, selection, solver)
            return energy
        field = ElectricField(
            probes=self.points, atoms=self.atoms, bonds=self.bonds, exclude=self.groups, follow=self.follow
        )
        solver = solver._with_bonds_of(source.context.getSystem(), 2 * field._excludes("bonded"))
        sources = None if self.sources is None else find_atoms(source, "sources", self.sources, self.follow)
        field.describe(source, selection, solver, field._find_sites(source), sources)
        if source.earlier is not None and "periodic" not in source.earlier.attributes:  # As older reporters wrote it.
            del field.description.attributes["periodic"]
        return field

    def _require_unchanged(self, context: Context) -> None:
        self.solver._require_parameters(context)


class FieldFile(FrameFile, kind="field"):
    """A field file. Its series has a row for each frame and site, with fields in MV/cm."""

    _step_heading = "frame"

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        potential, field = self.potential[frames], self.field[frames].reshape(-1, 3) * MV_PER_CM
        columns = {"site": np.tile(self.sites, len(potential))}
        if self._has_bonds():
            columns["alongMvCm"] = self.along[frames].ravel() * MV_PER_CM
        columns["magnitudeMvCm"] = np.linalg.norm(field, axis=1)
        columns |= {f"{axis}MvCm": column for axis, column in zip("xyz", field.T, strict=True)}
        return columns | {"potentialKjMolE": potential.ravel()}

    def _summarize(self) -> Table:
        fields = {"AlongMvCm": average(self.along)} if self._has_bonds() else {}
        fields["MagnitudeMvCm"] = average(self.field, lambda rows: np.linalg.norm(self.field[rows], axis=-1))
        found = {name: each.times(MV_PER_CM) for name, each in fields.items()}
        found["PotentialKjMolE"], columns = average(self.potential), {"site": self.sites}
        for name, (mean, spread, _) in found.items():
            columns |= {f"mean{name}": mean, f"std{name}": spread}
        columns |= {f"standardError{name}": each.error for name, each in found.items()}
        note = "The field along a bond is positive if it points from the first atom to the second."
        return Table(columns, note * self._has_bonds(), dict.fromkeys(list(columns)[1:], ".2f"))

    def _draw(self, figure: "Figure") -> None:
        series, counts = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
        shown = min(len(self.sites), _MOST_CURVES)
        values = self.along[:, :shown] if self._has_bonds() else np.linalg.norm(self.field[:, :shown], axis=-1)
        bins = np.histogram_bin_edges(values * MV_PER_CM, 30)
        for name, column in zip(self.sites[:shown], values.T * MV_PER_CM, strict=True):
            color = self._draw_series(series, column, f" {plain(name)}")
            counts.hist(column, bins, orientation="horizontal", histtype="step", color=color)
        series.set_ylabel("field along the bond (MV/cm)" if self._has_bonds() else "magnitude of the field (MV/cm)")
        counts.set_xlabel("frames")
        title = f"the first {shown} of {len(self.sites)} sites" if shown < len(self.sites) else None
        figure.legend(loc="outside upper center", ncols=3, frameon=False, title=title)

    def _has_bonds(self) -> bool:
        return "along" in self.description.fields
