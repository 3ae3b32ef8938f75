"""The hydrogen bonds of each frame."""

import functools
import threading
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.analyzer import Analyzer
from ..core.inputs import Angle, Indices, InputError, Length, as_degrees, as_length
from ..core.statistics import as_donors
from ..files import Description, Field, FrameFile, Table
from ..files.averages import average
from ..files.identities import label_atoms, label_residues
from ..files.occupancy import Occupancy, Partners, find_occupancy
from ..files.pictures import draw_ranking
from ..running.analysis import Arrays, PairAnalysis
from ..running.loop import cut_batch
from ..running.options import option
from ..running.reporter import PairReporter
from ..running.runner import Run
from ..running.selection import AtomChoice, check_atoms, find_atoms, find_everything
from ..running.sources import Source
from ..trajectory.boxes import is_box
from ..trajectory.donors import Chemistry, find_holders, have_moved
from ..trajectory.trajectory import Batch
from ._pooling import WATER, join_water, pool_option, record_pool

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DRAWN_BONDS = 20
_MOST_MOVED = 2**22  # Pairs of a hydrogen and another atom than its first.


class HydrogenBondAnalysis(PairAnalysis):
    """Find the hydrogen bonds of each frame, and how often each occurs.

    The summary has each bond's occupancy and mean lifetime, the most frequent first.
    """

    donors: "AtomChoice | None" = option(
        None,
        "those of the atoms that donate: by default nitrogen and oxygen",
        "TEXT",
        python="It may also be an array of shape (D, 2), with a heavy atom and one of its hydrogens in each row.",
    )
    acceptors: "AtomChoice | None" = option(None, "those that accept: by default nitrogen and oxygen", "TEXT")
    _: KW_ONLY
    select: "AtomChoice | None" = option(None, "the atoms, by default all. A heavy atom brings its hydrogens", "TEXT")
    sources: "AtomChoice | None" = option(
        None, "take only the bonds between those and these, in either direction", "TEXT"
    )
    cutoff: Length = option(0.3, "from donor to acceptor, in nm", "NM")
    angle: Angle = option(150, "the least angle at the hydrogen, in degrees", "DEGREES")
    pool: str | None = pool_option()

    def prepare(self, source: Source, pool: NDArray[Any] | None = None) -> None:
        """`pool` has the atoms among which the default donors and acceptors are, if not the selected ones."""
        self.selection = selection = self._select_pairs(source, find_everything(source))
        scene, self._size = source.scene, len(source.structure)
        atoms = np.union1d(selection.list_possible("particles"), selection.list_possible("sources"))
        chemistry = Chemistry.of_structure(
            source.structure, lambda: (scene.positions, scene.box if is_box(scene.box) else None), atoms
        )

        def find(name: str, choice: "AtomChoice | None") -> NDArray[Any]:
            if choice is None:
                return chemistry.find_polar(atoms if pool is None else pool)
            found = find_atoms(source, name, choice, self.follow)
            if not len(found := found[np.isin(found, atoms)]):
                raise InputError(f"none of the {name} is among the selected atoms")
            return found

        is_choice = self.donors is None or isinstance(self.donors, str) or hasattr(self.donors, "universe")
        if is_choice or np.ndim(self.donors) != 2:  # type: ignore[arg-type]
            donating = find("donors", self.donors)
            donors = chemistry.find_donors(donating)
            loose = chemistry.find_loose(donors[:, 1])
        else:
            donors = as_donors(self.donors)  # type: ignore[arg-type]
            check_atoms("donors", np.unique(donors), self._size)
            donating, loose = find("donors", np.unique(donors[:, 0])), np.empty(0, np.intp)
            donors = donors[np.isin(donors[:, 0], donating)]
        acceptors = find("acceptors", self.acceptors).astype(np.int32)
        used = np.union1d(donors, np.union1d(acceptors, donating) if len(loose) else acceptors).astype(np.int32)
        if not selection.followed:
            selection.read = used
        self._donors, self._acceptors, self._loose = selection.rows(donors), selection.rows(acceptors), loose
        self._donating = selection.rows(donating) if len(loose) else None
        self._criterion: Arrays = {"cutoff": as_length("cutoff", self.cutoff), "angle": as_degrees(self.angle)}
        groups = selection.per_atom.get("groups")
        if self.sources is not None and not selection.followed:
            groups = self._label_sides(selection.particles, selection.all_sources)
        self._groups = None if groups is None else groups[selection.read]
        self.takes_device = not len(loose)
        lists = {"donors": donors, "acceptors": acceptors, "groups": groups}
        if self.sources is not None and self.exclude is not None:
            lists["excluded"] = selection.per_atom["groups"]
        if self.pool is not None:
            lists["water"] = used[source.structure.is_water[used]]
        self.description = Description(
            "hbonds",
            {"bonds": Field("int32", (3,), ragged=True)},
            self._criterion
            | record_pool(self.pool)
            | {"periodic": selection.periodic, "numAtoms": self._size}
            | selection.followed_attributes(),
            {name: array.astype(np.int32) for name, array in lists.items() if array is not None}
            | source.atoms.constants(used),
            {"bonds": ("role",), "donors": ("donor", "donorAtom"), "acceptors": ("acceptor",), "water": ("waterAtom",)},
        )

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        donors, acceptors, groups = self._donors, self._acceptors, self._groups
        if len(self._loose) and have_moved(batch.positions, batch.boxes, donors[self._loose]):
            if len(batch.frames) > 1:
                frames = [
                    self.compute(analyzer, cut_batch(batch, row, row + 1), atoms) for row in range(len(batch.frames))
                ]
                return {name: np.concatenate([frame[name] for frame in frames]) for name in frames[0]}
            donors = self._follow_protons(batch)
        if self.selection.followed:  # All atoms are then read, and so have their own indices.
            sides = self._label_sides(atoms["particles"], atoms["sources"])
            donors, acceptors = donors[sides[donors[:, 0]] != -1], acceptors[sides[acceptors] != -1]
            groups = groups if self.sources is None else sides
        if not len(donors) or not len(acceptors):
            return {"bonds": np.empty((0, 3), np.int32), "lengths": np.zeros(len(batch.frames), np.int64)}
        found = analyzer.hydrogenBonds(
            batch.positions, donors, acceptors, box=batch.boxes, groups=groups, **self._criterion
        )
        bonds, offsets = found.bonds, found.frameOffsets
        if self.sources is not None and self.exclude is not None:
            is_kept = atoms["groups"][bonds[:, 0]] != atoms["groups"][bonds[:, 2]]
            bonds, offsets = bonds[is_kept], np.append(0, is_kept.cumsum())[offsets]
        return {"bonds": self.selection.renumber(bonds), "lengths": np.diff(offsets)}

    def _label_sides(self, first: NDArray[Any], second: NDArray[Any]) -> Indices:
        """Groups in which each side is one, but an atom of both may bond to any other. Those of neither have -1."""
        sides = np.zeros(self._size, np.int32)
        sides[first] += 1
        sides[second] += 2
        return np.where(sides < 3, -1 - sides, np.arange(self._size, dtype=np.int32))

    def _follow_protons(self, frame: Batch) -> Indices:
        """The donors of a frame in which hydrogens without bonds have left the atoms that they started on."""
        donors, box = self._donors.copy(), None if frame.boxes is None else frame.boxes[0]
        holders = np.union1d(self._acceptors, np.asarray(self._donating))
        donors[self._loose, 0] = find_holders(frame.positions[0], box, donors[self._loose, 1], holders)
        return donors[np.isin(donors[:, 0], np.asarray(self._donating))]


class Call(HydrogenBondAnalysis, Run[Table]):
    """``TrajectoryAnalyzer.hydrogenBonds``."""

    method_name: ClassVar[str] = "hydrogenBonds"


class HydrogenBondReporter(HydrogenBondAnalysis, PairReporter):
    """Writes the hydrogen bonds at regular steps. ``load(file).summary()`` gives each bond's occupancy.

    Distances are between nearest images if the System is periodic.
    """

    _: KW_ONLY
    particles: ArrayLike | None = option(None, "the atoms among which to look for the default donors and acceptors")
    groups: ArrayLike | None = option(
        None, "an integer for every particle, as for an Analyzer, in place of ``exclude``"
    )

    def _prepare(self, source: Source) -> HydrogenBondAnalysis:
        analysis = HydrogenBondAnalysis.copy_from(self, **self._rename(exclude=self.groups))
        pool = None if self.particles is None else check_atoms("particles", self.particles, len(source.structure))
        analysis.prepare(source, pool)
        return analysis


class HydrogenBondFile(FrameFile, kind="hbonds"):
    """A hydrogen-bond file. Its series has each frame's number of bonds."""

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        return {"bonds": self._count_rows(frames)}

    @functools.cached_property
    def _ranking(self) -> Occupancy:
        """The distinct bonds, the most frequent first: as three atoms, or pooled as a donor and an acceptor."""
        found = self._find_pooled() if self._pool else self._find_apart()
        ties = [-found.lifetimes] if self._pool else []
        return found.take(np.lexsort((*found.pairs.T[::-1], *ties, -found.fractions)))

    @property
    def _pool(self) -> str:
        return str(self.description.attributes.get("pool", ""))

    def _find_apart(self) -> Occupancy:
        count, holders, lock = self.numAtoms, np.zeros(self.numAtoms, np.int32), threading.Lock()
        holders[self.donors[:, 1]] = self.donors[:, 0]
        moved: dict[tuple[int, ...], int] = {}  # A hydrogen on another atom than its first counts as a further atom.

        def find(bonds: NDArray[np.int32]) -> tuple[NDArray[Any], NDArray[Any]]:
            hydrogens = bonds[:, 1].astype(np.int64)
            rows = np.flatnonzero(holders.take(hydrogens) != bonds[:, 0])
            with lock:
                hydrogens[rows] = [moved.setdefault(tuple(two), count + len(moved)) for two in bonds[rows, :2].tolist()]
            if len(moved) > _MOST_MOVED:
                raise ValueError("hydrogens change their donors too often to be listed one by one; use pool='atom'")
            return hydrogens, bonds[:, 2]

        found = find_occupancy(self, "bonds", Partners(find, count + _MOST_MOVED), has_limit=True)
        donors = np.column_stack([holders, np.arange(count)])
        donors = np.vstack([donors, np.array(list(moved), np.int64).reshape(-1, 2)])
        return found._replace(pairs=np.column_stack([donors[found.pairs[:, 0]], found.pairs[:, 1]]))

    def _find_pooled(self) -> Occupancy:
        """The first of a residue's atoms stands for it."""
        stand_ins, atoms = np.arange(self.numAtoms), self.atoms["index"]
        if self._pool == "residue":
            _, firsts, residues = np.unique(self.atoms["residueIndex"], return_index=True, return_inverse=True)
            stand_ins[atoms] = atoms[firsts[residues]]
        listed_as = join_water(self.numAtoms, self.water)
        partners = Partners(lambda bonds: (stand_ins[bonds[:, 0]], stand_ins[bonds[:, 2]]), self.numAtoms, listed_as)
        return find_occupancy(self, "bonds", partners, has_limit=True)

    def _name_bonds(self, bonds: NDArray[np.int64]) -> tuple[dict[str, NDArray[Any]], dict[str, NDArray[Any]]]:
        """The columns of their names, and those of their indices."""
        atoms, ends = self.atoms, bonds[:, [0, -1]].T
        if not self._pool:
            donors, acceptors = label_atoms(atoms, ends)
            hydrogens = atoms["name"][np.searchsorted(atoms["index"], bonds[:, 1])]
            names = {"donor": donors, "hydrogen": hydrogens, "acceptor": acceptors}
            return names, {f"{role}Index": column for role, column in zip(names, bonds.T, strict=True)}
        is_water, rows = np.isin(ends, self.water), np.searchsorted(atoms["index"], ends)
        if self._pool == "residue":
            labels = label_residues(atoms["chainId"], atoms["residueName"], atoms["residueId"])[rows]
        else:
            labels = label_atoms(atoms, ends)
        indices = np.where(is_water, -1, atoms["residueIndex" if self._pool == "residue" else "index"][rows])
        names = dict(zip(("donor", "acceptor"), np.where(is_water, WATER, labels), strict=True))
        return names, {"donorIndex": indices[0], "acceptorIndex": indices[1]}

    def _summarize(self) -> Table:
        found = self._ranking
        names, indices = self._name_bonds(found.pairs)
        note = f"A frame has {average(self._count_rows()).describe('.1f', ' hydrogen bonds')}"
        rare = f". So many occur that the table has only those with an occupancy above {found.floor:.2g}."
        note += rare if found.floor else "." if self._pool else f", of {len(found.pairs)} that occur."
        return found.tabulate(self, names, "occupancy", indices, note)

    def _draw(self, figure: "Figure") -> None:
        figure.set_size_inches(7, 7.4)
        # Subfigures have margins of their own, so the bonds' long names do not narrow the curve.
        grid = figure.add_gridspec(2, height_ratios=[2, 3])
        upper, lower = (figure.add_subfigure(grid[row]).subplots() for row in range(2))
        self._draw_series(upper, self._count_rows())
        upper.set_ylabel("hydrogen bonds")
        upper.set_title(f"closer than {self.cutoff:g} nm and straighter than {self.angle:g}°", fontsize="medium")
        found = self._ranking.take(slice(_DRAWN_BONDS))
        columns = self._name_bonds(found.pairs)[0].values()
        names = [f"{'-'.join(donor)} ··· {acceptor}" for *donor, acceptor in zip(*columns, strict=True)]
        draw_ranking(lower, names, found.fractions, found.errors, "occupancy: the fraction of frames")
        lower.set_xlim(0, 1)
        lower.set_title(f"the {len(names)} most frequent, with the donor first", fontsize="medium")
