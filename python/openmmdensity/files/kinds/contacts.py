"""Contact files: the pairs of residues, or of other groups, that touch in every frame."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...core.inputs import Floats, Indices, InputError
from ..description import Description, Field
from ..identities import Atoms
from ..pictures import lay_out_residues, plain, time_axis
from ..reader import FrameFile
from ..table import Table
from .reduce import tally

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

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


def describe_contacts(
    cutoff: float,
    periodic: bool,
    atoms: Atoms,
    lists: tuple[ArrayLike | None, ArrayLike | None, ArrayLike | None],
    table: dict[str, NDArray[Any]],
    native: Indices,
) -> Description:
    """Describe a file whose "pairs" are rows of `table`. `lists` are the particles, sources and groups."""
    fields = {"pairs": Field("int32", (2,), ragged=True)}
    constants = atoms.selection(*lists) | table
    if len(native):
        fields["nativeFractions"] = Field("float64")
        constants["native"] = native
    return Description(
        "contacts", fields, {"cutoff": float(cutoff), "periodic": bool(periodic), "numAtoms": len(atoms)}, constants
    )


def split_contacts(arrays: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a file, with an entry for each frame, from the arrays of the bindings."""
    fields = {"pairs": np.split(arrays["framePairs"], arrays["frameOffsets"][1:-1])}
    return fields | ({"nativeFractions": arrays["nativeFractions"]} if len(arrays["nativeFractions"]) else {})


def require_dense(count: int) -> None:
    """Refuse a square matrix for too many residues."""
    if count > _MOST_DENSE_GROUPS:
        raise InputError(
            f"a contact map holds at most {_MOST_DENSE_GROUPS} residues, but the selection has {count}; "
            "select fewer, such as 'protein', or take the table of the command 'contacts'"
        )


class ContactFile(FrameFile):
    """A contact file."""

    def contactMap(self) -> ContactMap:
        """Return the fraction of frames in which each pair of residues touches, as a square matrix."""
        require_dense(len(self._names))
        self._require_frames()
        pairs, counts = tally(self.pairs)
        frequencies = np.eye(len(self._names))
        frequencies[*pairs.T] = frequencies[*pairs.T[::-1]] = counts / len(self)
        return ContactMap(frequencies, self.residues or {"name": self._names}, self.cutoff)

    def series(self) -> Table:
        """Return a row for each frame: its step, time and contacts, and the native fraction if the file has that."""
        columns = {"step": self.steps, "timePs": self.times, "contacts": np.diff(self.ranges[:])[:, 0]}
        return Table(columns | ({"nativeFraction": self.nativeFractions[:]} if self._has_native else {}))

    @property
    def _names(self) -> NDArray[np.str_]:
        return (self.residues or self.description.table("labels"))["name"]

    @property
    def _has_native(self) -> bool:
        return "native" in self.description.constants

    def _summarize(self) -> Table:
        pairs, counts = tally(self.pairs)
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
        x, label = time_axis(self.times, self.steps)
        lower.plot(x, self.nativeFractions[:], linewidth=1, marker="." if len(x) < 60 else "")
        lower.set(xlabel=label, ylabel=f"fraction of the {len(self.native)}\nnative contacts", ylim=(0, 1.03))

    def _draw_map(self, figure: "Figure", axes: "Axes") -> None:
        """A pixel that stands for several groups shows the most frequent of their contacts."""
        from matplotlib.ticker import MaxNLocator

        count = len(self._names)
        per_pixel = -(-count // _MOST_PIXELS)
        pairs, counts = tally(self.pairs)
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
