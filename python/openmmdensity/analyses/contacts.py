"""The pairs of residues, or of other groups, that touch in each frame."""

import functools
import os
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.analyzer import Analyzer
from ..core.inputs import (
    Floats,
    Frames,
    Indices,
    InputError,
    Length,
    Lengths,
    PathLike,
    as_integer,
    as_length,
    as_lengths,
)
from ..core.statistics import find_contacts
from ..files import Description, Field, FrameFile, Table
from ..files.averages import average
from ..files.identities import label_atoms, label_residues
from ..files.occupancy import Occupancy, Partners, find_occupancy
from ..files.output import extension_of
from ..files.pictures import draw_ranking, lay_out_residues, plain
from ..running.analysis import Analysis, Arrays, is_empty, refuse
from ..running.options import Flag, option
from ..running.outputs import FRAMES, SUMMARY, Exporter
from ..running.reporter import PairReporter
from ..running.runner import Run
from ..running.selection import AtomChoice, Default, find_labels, select_atoms
from ..running.sources import Source, read_other
from ..trajectory.proximity import get_host_analyzer
from ..trajectory.trajectory import Batch, Trajectory
from ._pooling import WATER, join_water, pool_option, record_pool

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

# In nm: the usual contact distances between residues given by their atoms, by beads, and by one atom each.
_ATOM_CONTACT, _BEAD_CONTACT, _TRACE_CONTACT = 0.45, 0.6, 0.8
_MOST_DENSE_GROUPS = 8192
_MOST_PIXELS = 500  # Along a side of the map. More would hide single contacts.
_MOST_NAMED_GROUPS = 30
_DIMENSIONS: Arrays = {"pairs": ("side",), "native": ("nativeContact", "side"), "water": ("waterGroup",)}


class ContactMap(NamedTuple):
    """How often each pair of residues touches."""

    #: The fraction of frames, shape (R, R). It is symmetric, with 1 on the diagonal.
    frequencies: Floats
    #: The index, name, id and chainId of each residue. Other groups have only a name.
    residues: dict[str, NDArray[Any]]
    #: In nm.
    cutoff: float


class Contacts(Analysis):
    """Find how often residues or other groups touch, and each frame's fraction of the native contacts.

    The summary has each pair's frequency and mean lifetime, and the series each frame's number of contacts and native
    fraction.

    The method returns the ContactMap, which holds at most 8,192 groups.
    """

    output_help: ClassVar[str] = "every frame's contacts (.h5), the summary (.csv), or the square map (.npy)"

    cutoff: Length | None = option(
        None, "in nm: by default 0.45, for beads 0.6, and 0.8 if each group has one selected atom, water apart", "NM"
    )
    _: KW_ONLY
    select: "AtomChoice | None" = option(None, "the atoms that can touch: by default the solute's heavy ones", "TEXT")
    sources: "AtomChoice | None" = option(None, "take only the contacts between those and these atoms", "TEXT")
    groups: str | ArrayLike | None = option(
        "residue",
        "what touches",
        choices=("residue", "chain", "segment"),
        python="It may also be a label for every atom.",
    )
    native: PathLike | int | Lengths | None = option(
        None,
        "what has the native contacts: by default the first frame",
        python="It is a structure file, the number of a frame, or all positions in nm with molecules whole.",
        flags=[Flag("", "", "FILE"), Flag("--native-frame", "take this frame of the trajectory as native", "N")],
    )
    separation: int = option(4, "native contacts join residues at least this far apart in their chain", "N")
    pool: str | None = pool_option()

    def prepare(self, source: Source) -> None:
        if as_integer("separation", self.separation) < 1:
            raise InputError(f"separation must be at least 1, got {self.separation}")
        select = _find_default(source) if self.select is None else self.select
        self.selection = selection = select_atoms(source, select, self.sources, follow=self.follow)
        by_residue = self.groups is None or (isinstance(self.groups, str) and self.groups == "residue")
        labels = find_labels(source, "groups", "residue" if self.groups is None else self.groups)
        used = np.union1d(selection.list_possible("particles"), selection.list_possible("sources"))
        attributes = record_pool(self.pool)
        refuse(not by_residue, {"pool=...": self.pool is not None}, "chooses the groups itself; leave out groups=...")
        is_trace = len(np.unique(labels[used])) == len(used) and not source.structure.is_water[used].all()
        labels = _label_heavy_atoms(source) if self.pool == "atom" else labels
        names, numbers = np.unique(labels[used], return_inverse=True)
        if len(names) < 2:
            raise InputError(
                f"all the chosen atoms lie in one {self.groups if isinstance(self.groups, str) else 'group'}, which "
                "touches no other; see select=... and groups=..."
            )
        selection.per_atom["groups"] = np.zeros(len(labels), np.int32)
        selection.per_atom["groups"][used] = numbers
        self._count = len(names)
        if extension_of(self.wanted.get("output") or "") == ".npy":
            _require_dense(self._count)
        table = {"labels/name": np.array([str(name) for name in names.tolist()])}
        table = source.atoms.residue_constants(used.astype(np.int32)) if by_residue else table
        self._residues = None
        if self.pool == "atom":
            table, self._residues = source.atoms.constants(names.astype(np.int32)), source.structure.resindices[names]
        if self.pool is not None:
            table["water"] = np.unique(numbers[source.structure.is_water[used]]).astype(np.int32)
        default = _BEAD_CONTACT if (source.structure.elements[used] == "").mean() > 0.5 else _ATOM_CONTACT
        default = _TRACE_CONTACT if is_trace else default
        self._cutoff = default if self.cutoff is None else as_length("cutoff", self.cutoff)
        self._pairs = self._find_native(source, table)
        fields, constants = {"pairs": Field("int32", (2,), ragged=True)}, source.atoms.selection(**selection.for_file())
        if len(self._pairs):
            fields["nativeFractions"], table["native"] = Field("float64"), self._pairs
        attributes |= {"cutoff": self._cutoff, "periodic": selection.periodic, "numAtoms": len(labels)}
        self.description = Description(
            "contacts", fields, attributes | selection.followed_attributes(), constants | table, _DIMENSIONS
        )

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        found: Arrays = {"framePairs": np.empty((0, 2), np.int32), "frameOffsets": [0, 0], "nativeFractions": [0.0]}
        if not is_empty(atoms):
            found = find_contacts(
                analyzer, Frames(batch.positions, batch.boxes), self._cutoff, atoms, self._pairs, True
            )
        fractions = {"nativeFractions": found["nativeFractions"]} if len(self._pairs) else {}
        pairs, offsets = found["framePairs"], found["frameOffsets"]
        if self._residues is not None:  # The atoms of a residue always touch.
            is_kept = self._residues[pairs[:, 0]] != self._residues[pairs[:, 1]]
            pairs, offsets = pairs[is_kept], np.append(0, is_kept.cumsum())[offsets]
        return {"pairs": pairs, "lengths": np.diff(offsets)} | fractions

    def list_formats(self, trajectory: Trajectory) -> dict[str, Exporter | None]:
        return FRAMES | SUMMARY | {".npy": lambda file, path: np.save(path, file.contactMap().frequencies)}

    def _find_native(self, source: Source, table: dict[str, NDArray[Any]]) -> Indices:
        """The contacts of the native frame, but for residues of one chain that are too few apart."""
        selection, native, nothing = self.selection, self.native, np.empty((0, 2), np.int32)
        if native is None and source.earlier is not None:
            return source.earlier.constants.get("native", nothing)
        if native is None or isinstance(native, int | np.integer):
            frame = source.read_frame(selection.read, selection.periodic, None if native is None else int(native))
            positions, box = frame.positions[0], None if frame.boxes is None else frame.boxes[0]
        elif isinstance(native, str | os.PathLike):
            if selection.followed:
                raise InputError(
                    "a selection that follows the frames needs a frame as native=..., not a file; or use follow=False"
                )
            self.inputs.append(native)
            positions, box = read_other(source, selection.read, native, selection.periodic)
        elif (positions := as_lengths("native", native)).shape != (len(source.structure), 3):
            raise InputError(f"native must have shape ({len(source.structure)}, 3), got shape {positions.shape}")
        else:
            positions, box = positions[selection.read], None
        atoms = selection.for_analyzer() | selection.choose_in_frame(positions, box)
        if is_empty(atoms):
            return nothing
        pairs: Indices = find_contacts(get_host_analyzer(), Frames(positions, box), self._cutoff, atoms, None, False)[
            "pairs"
        ]
        if "labels/name" in table:
            return pairs
        columns = (
            ("atoms/residueIndex", "atoms/chainId") if self.pool == "atom" else ("residues/index", "residues/chainId")
        )
        indices, chains = (table[name][pairs] for name in columns)
        return pairs.compress((indices[:, 1] - indices[:, 0] >= self.separation) | (chains[:, 0] != chains[:, 1]), 0)


def _find_default(source: Source) -> Default:
    """The solute's heavy atoms. Without a solute, those of a membrane or the like, and failing that of the water."""
    composition, structure = source.scene.composition, source.structure
    kinds = {"the solute's heavy atoms": composition.is_solute, "heavy atoms but water's": ~structure.is_water}
    for words, marked in kinds.items():
        atoms = source.scene.count_once(np.flatnonzero(marked & composition.is_heavy))
        if len(atoms) and (marked is composition.is_solute or np.bincount(composition.molecules[atoms]).max() > 1):
            return Default(atoms, words)
    return Default(source.scene.count_once(np.flatnonzero(composition.is_heavy)), "heavy atoms")


def _label_heavy_atoms(source: Source) -> NDArray[Any]:
    """For each atom its own index, or that of the heavy atom that it is bonded to."""
    composition, labels = source.scene.composition, np.arange(len(source.structure))
    for light, heavy in (composition.links, composition.links[::-1]):
        is_held = ~composition.is_heavy[light] & composition.is_heavy[heavy]
        labels[light[is_held]] = heavy[is_held]
    return labels


def _require_dense(count: int) -> None:
    if count > _MOST_DENSE_GROUPS:
        raise InputError(
            f"a contact map holds at most {_MOST_DENSE_GROUPS} residues, but the selection has {count}; "
            "select fewer, such as 'protein', or take the table of the command 'contacts'"
        )


class Call(Contacts, Run[ContactMap]):
    """``TrajectoryAnalyzer.contacts``."""

    def find_answer(self, analysis: Contacts) -> Callable[[Any], ContactMap]:
        _require_dense(analysis._count)
        return ContactFile.contactMap


class ContactReporter(Contacts, PairReporter):
    """Writes the pairs of residues that touch at regular steps, and the fraction of the native contacts.

    Distances are between nearest images if the System is periodic. ``load(file).summary()`` gives the frequencies.
    """

    def _define(self) -> Contacts:
        return Contacts.copy_from(self, **self._rename(select=self.particles))


class ContactFile(FrameFile, kind="contacts"):
    """A contact file. Its series has each frame's number of contacts, and any fraction of the native ones."""

    def contactMap(self) -> ContactMap:
        """Return the fraction of frames in which each pair of residues touches, as a square matrix."""
        _require_dense(len(self._names))
        self._require_frames()
        found = self._find_occupancy(None) if len(self._water) else self._occupancy
        frequencies = np.eye(len(self._names))
        frequencies[*found.pairs.T] = frequencies[*found.pairs.T[::-1]] = found.fractions
        return ContactMap(frequencies, self.residues or {"name": self._names}, self.cutoff)

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        fractions = {"nativeFraction": self.nativeFractions[frames]} if self._has_native else {}
        return {"contacts": self._count_rows(frames)} | fractions

    def _find_occupancy(self, listed_as: NDArray[Any] | None) -> Occupancy:
        partners = Partners(lambda pairs: (pairs[:, 0], pairs[:, 1]), len(self._names), listed_as, is_unordered=True)
        return find_occupancy(self, "pairs", partners)

    @functools.cached_property
    def _occupancy(self) -> Occupancy:
        return self._find_occupancy(join_water(len(self._names), self._water) if len(self._water) else None)

    @property
    def _water(self) -> NDArray[Any]:
        """The groups that are listed as one."""
        return self.description.constants.get("water", np.empty(0, np.int32))

    @functools.cached_property
    def _names(self) -> NDArray[np.str_]:
        if self.residues:
            return label_residues(self.residues["chainId"], self.residues["name"], self.residues["id"])
        return label_atoms(self.atoms, self.atoms["index"]) if self.atoms else self.description.table("labels")["name"]

    def _name_groups(self, groups: NDArray[Any]) -> NDArray[np.str_]:
        return np.where(np.isin(groups, self._water), WATER, self._names[groups])

    @property
    def _has_native(self) -> bool:
        return "native" in self.description.constants

    def _summarize(self) -> Table:
        found = self._occupancy
        names = {"atom": self._names, "index": self.atoms["index"]} if self.atoms else {"group": self._names}
        columns = {}
        for side, rows in zip("12", found.pairs.T, strict=True):
            for name, column in (self._residue_columns() if self.residues else names).items():
                of_water = -1 if column.dtype.kind == "i" else WATER * (name in ("atom", "residueName"))
                columns[name + side] = np.where(np.isin(rows, self._water), of_water, column[rows])
        note = f"A frame has {average(self._count_rows()).describe('.1f', ' contacts')}"
        note += "." if len(self._water) else f", of {len(found.pairs)} that occur."
        if self._has_native:
            fractions = 100 * self.nativeFractions[:]
            note += (
                f"\nOf the {len(self.native)} native contacts it has {average(fractions).describe('.1f', '%')},"
                f" and the last frame {fractions[-1]:.1f}%."
            )
        return found.tabulate(self, columns, "frequency", {}, note)

    def _draw(self, figure: "Figure") -> None:
        figure.set_size_inches(6.6, 7.6 if self._has_native else 5.6)
        grid = figure.add_gridspec(1 + self._has_native, height_ratios=[3, 1][: 1 + self._has_native])
        upper, *lower = (figure.add_subfigure(grid[row]).subplots() for row in range(grid.nrows))
        # Every pair is taken in both orders, and kept where its first is a particle and its second a source.
        found, sides = self._occupancy, self._list_sides()
        both = found.take(np.tile(np.arange(len(found.pairs)), 2))
        both = both._replace(pairs=np.vstack([found.pairs, found.pairs[:, ::-1]]))
        both = both.take(np.isin(both.pairs[:, 0], sides[0]) & np.isin(both.pairs[:, 1], sides[1]))
        for index, name in enumerate(("followedParticles", "followedSources")):
            if name in self.description.attributes and len(both.pairs):
                sides[index] = np.unique(both.pairs[:, index])
        label = f"fraction of frames with atoms closer than {self.cutoff:g} nm"
        if min(map(len, sides)) > 1:
            self._draw_map(upper, sides, both, label)
        else:
            many = int(len(sides[0]) == 1)
            best = both.take(np.lexsort((-both.lifetimes, -both.fractions))[:_MOST_NAMED_GROUPS])
            draw_ranking(upper, self._name_groups(best.pairs[:, many]), best.fractions, best.errors, label)
            partner = plain(self._name_groups(sides[1 - many])[0])
            upper.set_title(
                f"{partner}: the {len(best.pairs)} most frequent of {len(both.pairs)} contacts", fontsize="medium"
            )
            upper.set_xlim(0, 1)
        for axes in lower:
            self._draw_series(axes, self.nativeFractions[:])
            axes.set(ylabel=f"fraction of the {len(self.native)}\nnative contacts", ylim=(0, 1.03))

    def _list_sides(self) -> list[NDArray[Any]]:
        """The groups of the particles and those of the sources, as the table lists them."""
        listed_as, constants = join_water(len(self._names), self._water), self.description.constants
        if "groups" not in constants:
            return [np.unique(listed_as)] * 2
        return [np.unique(listed_as[self.groups[atoms]]) for atoms in (self.particles, self.sources)]

    def _draw_map(self, axes: "Axes", sides: list[NDArray[Any]], found: Occupancy, label: str) -> None:
        """A pixel that stands for several groups shows the most frequent of their contacts."""
        widths = [-(-len(groups) // _MOST_PIXELS) for groups in sides]
        pixels = np.zeros([-(-len(groups) // width) for groups, width in zip(sides, widths, strict=True)])
        places = (np.searchsorted(sides[index], found.pairs[:, index]) // widths[index] for index in range(2))
        np.maximum.at(pixels, tuple(places), found.fractions)
        extent: Any = ()
        for axis, groups, size in zip((axes.xaxis, axes.yaxis), sides, np.multiply(widths, pixels.shape), strict=True):
            start = self._lay_out(axis, groups) - 0.5
            extent += (start, start + size)
        shape: Arrays = {
            "aspect": "equal" if np.array_equal(sides[0], sides[1]) else "auto",
            "interpolation": "nearest",
        }
        image = axes.imshow(pixels.T, "Blues", origin="lower", extent=extent, vmin=0, vmax=1, **shape)
        axes.spines[:].set_position(("outward", 3))  # Or they would hide the first and the last group.
        axes.figure.colorbar(image, label=label, pad=0.03)

    def _lay_out(self, axis: "Axis", groups: NDArray[Any]) -> int:
        """Labels an axis, and returns the place of its first group."""
        if self.residues and len(groups) > _MOST_NAMED_GROUPS:
            ids = np.where(np.isin(groups, self._water), WATER, self.residues["id"][groups])
            return lay_out_residues(axis, ids, self.residues["chainId"][groups])[0]
        places = np.arange(0, len(groups), -(-len(groups) // _MOST_NAMED_GROUPS))
        axis.set_ticks(places, list(map(plain, self._name_groups(groups[places]))))
        axis.set_tick_params(labelsize="small", labelrotation=90 if axis is axis.axes.xaxis else 0)
        return 0
