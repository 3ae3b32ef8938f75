"""The pairs of residues, or of other groups, that touch in each frame."""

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
from ..files.output import extension_of
from ..files.pictures import lay_out_residues, plain
from ..files.reduce import tally
from ..running.analysis import Analysis, Arrays, is_empty
from ..running.options import Flag, option
from ..running.outputs import FRAMES, SUMMARY, Exporter
from ..running.reporter import PairReporter
from ..running.runner import Run
from ..running.selection import AtomChoice, Default, find_labels, select_atoms
from ..running.sources import Source, read_other
from ..trajectory.proximity import get_host_analyzer
from ..trajectory.trajectory import Batch, Trajectory

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# In nm: the usual contact distances between residues given by their atoms, by beads, and by one atom each.
_ATOM_CONTACT, _BEAD_CONTACT, _TRACE_CONTACT = 0.45, 0.6, 0.8
_MOST_DENSE_GROUPS = 8192
_MOST_PIXELS = 500  # Along a side of the map. More would hide single contacts.
_MOST_NAMED_GROUPS = 30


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

    The summary has each pair's frequency, and the series each frame's number of contacts and native fraction.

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

    def prepare(self, source: Source) -> None:
        if as_integer("separation", self.separation) < 1:
            raise InputError(f"separation must be at least 1, got {self.separation}")
        select = _find_default(source) if self.select is None else self.select
        self.selection = selection = select_atoms(source, select, self.sources, follow=self.follow)
        by_residue = self.groups is None or (isinstance(self.groups, str) and self.groups == "residue")
        labels = find_labels(source, "groups", "residue" if self.groups is None else self.groups)
        used = np.union1d(selection.list_possible("particles"), selection.list_possible("sources"))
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
        default = _BEAD_CONTACT if (source.structure.elements[used] == "").mean() > 0.5 else _ATOM_CONTACT
        default = _TRACE_CONTACT if len(names) == len(used) and not source.structure.is_water[used].all() else default
        self._cutoff = default if self.cutoff is None else as_length("cutoff", self.cutoff)
        self._pairs = self._find_native(source, table)
        fields, constants = {"pairs": Field("int32", (2,), ragged=True)}, source.atoms.selection(**selection.for_file())
        if len(self._pairs):
            fields["nativeFractions"], table["native"] = Field("float64"), self._pairs
        attributes = {"cutoff": self._cutoff, "periodic": selection.periodic, "numAtoms": len(labels)}
        self.description = Description(
            "contacts", fields, attributes | selection.followed_attributes(), constants | table
        )

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        found: Arrays = {"framePairs": np.empty((0, 2), np.int32), "frameOffsets": [0, 0], "nativeFractions": [0.0]}
        if not is_empty(atoms):
            found = find_contacts(
                analyzer, Frames(batch.positions, batch.boxes), self._cutoff, atoms, self._pairs, True
            )
        fractions = {"nativeFractions": found["nativeFractions"]} if len(self._pairs) else {}
        return {"pairs": found["framePairs"], "lengths": np.diff(found["frameOffsets"])} | fractions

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
        if "residues/index" not in table:
            return pairs
        indices, chains = (table[f"residues/{name}"][pairs] for name in ("index", "chainId"))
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
        pairs, counts = self._tally()
        frequencies = np.eye(len(self._names))
        frequencies[*pairs.T] = frequencies[*pairs.T[::-1]] = counts / len(self)
        return ContactMap(frequencies, self.residues or {"name": self._names}, self.cutoff)

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        fractions = {"nativeFraction": self.nativeFractions[frames]} if self._has_native else {}
        return {"contacts": self._count_rows(frames)} | fractions

    def _tally(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        codes, counts, _ = tally(self.pairs, lambda pairs: pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1])
        return np.column_stack(np.divmod(codes, 2**32)), counts

    @property
    def _names(self) -> NDArray[np.str_]:
        return (self.residues or self.description.table("labels"))["name"]

    @property
    def _has_native(self) -> bool:
        return "native" in self.description.constants

    def _summarize(self) -> Table:
        pairs, counts = self._tally()
        names = self._residue_columns() if self.residues else {"group": self._names}
        columns = {
            f"{name}{side}": column[rows]
            for side, rows in zip("12", pairs.T, strict=True)
            for name, column in names.items()
        }
        note = f"A frame has {counts.sum() / len(self):.1f} contacts on average, of {len(pairs)} that occur."
        if self._has_native:
            fractions = self.nativeFractions[:]
            note += (
                f" Of the {len(self.native)} native contacts it has {fractions.mean():.1%} on average,"
                f" and the last frame {fractions[-1]:.1%}."
            )
        return Table(columns | {"frequency": counts / len(self)}, note, {"frequency": ".3f"})

    def _draw(self, figure: "Figure") -> None:
        if not self._has_native:
            figure.set_size_inches(6.6, 5.6)
            self._draw_map(figure, figure.subplots())
            return
        figure.set_size_inches(6.6, 7.6)
        upper, lower = figure.subplots(2, height_ratios=[3, 1])
        self._draw_map(figure, upper)
        self._draw_series(lower, self.nativeFractions[:])
        lower.set(ylabel=f"fraction of the {len(self.native)}\nnative contacts", ylim=(0, 1.03))

    def _draw_map(self, figure: "Figure", axes: "Axes") -> None:
        """A pixel that stands for several groups shows the most frequent of their contacts."""
        from matplotlib.ticker import MaxNLocator

        count = len(self._names)
        per_pixel = -(-count // _MOST_PIXELS)
        pairs, counts = self._tally()
        pixels = np.eye(-(-count // per_pixel))
        for sides in (pairs.T, pairs.T[::-1]):
            np.maximum.at(pixels, tuple(sides // per_pixel), counts / len(self))
        first = 0
        for axis in (axes.xaxis, axes.yaxis):
            if self.residues:
                first = lay_out_residues(axis, self.residues["id"], self.residues["chainId"])[0]
            else:
                places = MaxNLocator(_MOST_NAMED_GROUPS, integer=True, min_n_ticks=1).tick_values(0, count - 1)
                shown = [int(place) for place in places if 0 <= place < count and place == int(place)]
                axis.set_ticks(shown, [plain(name) for name in self._names[shown]])
                axis.set_label_text("group")
                axes.tick_params("x", labelrotation=90)
        edges = (first - 0.5, first + len(pixels) * per_pixel - 0.5)
        image = axes.imshow(pixels, "Blues", origin="lower", extent=(*edges, *edges), vmin=0, vmax=1)
        figure.colorbar(image, label=f"fraction of frames with atoms closer than {self.cutoff:g} nm", pad=0.02)
