"""Hydrogen-bond files: the bonds of every frame."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...core.inputs import Floats
from ...core.pairoptions import HydrogenBondOptions
from ...core.warning import warn
from ..description import Description, Field
from ..identities import Atoms
from ..pictures import plain, time_axis
from ..reader import FrameFile
from ..table import Table
from .reduce import tally_frequent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DRAWN_BONDS = 20
# A solvent forms new bonds without end. The table has room for this many, and for all that have this occupancy.
_MOST_BONDS = 2**20
_ALWAYS_LISTED = 0.01


def describe_hydrogen_bonds(options: HydrogenBondOptions, periodic: bool, atoms: Atoms) -> Description:
    """Describe a file whose "bonds" are heavy atom, hydrogen and acceptor. Its table of atoms has all that could be."""
    used = np.union1d(options.donors, options.acceptors).astype(np.int32)
    lists = {"donors": options.donors, "acceptors": options.acceptors, "groups": options.groups}
    return Description(
        "hbonds",
        {"bonds": Field("int32", (3,), ragged=True)},
        {"cutoff": options.cutoff, "angle": options.angle, "periodic": bool(periodic), "numAtoms": len(atoms)},
        {name: array for name, array in lists.items() if array is not None} | atoms.constants(used),
    )


class HydrogenBondFile(FrameFile):
    """A hydrogen-bond file."""

    def series(self) -> Table:
        """Return a row for each frame: its step, time and number of bonds."""
        return Table({"step": self.steps, "timePs": self.times, "bonds": self._count_bonds()})

    def _count_bonds(self) -> NDArray[np.int64]:
        return np.asarray(np.diff(self.ranges[:])[:, 0])

    @functools.cached_property
    def _ranking(self) -> tuple[NDArray[np.int64], Floats, float]:
        """The distinct bonds and their occupancies, the highest first, and the occupancy of any that are left out."""
        room = max(_MOST_BONDS, int(len(self.bonds) / len(self) / _ALWAYS_LISTED))
        donors = self.donors[np.lexsort(self.donors.T[::-1])]
        rows = np.zeros(self.numAtoms, np.int64)  # A hydrogen has only one row of donors.
        rows[donors[:, 1]] = np.arange(len(donors))
        codes, counts, floor = tally_frequent(self.bonds, lambda bonds: rows[bonds[:, 1]] << 32 | bonds[:, 2], room)
        order = np.argsort(-counts, kind="stable")
        bonds = np.column_stack([donors[codes[order] >> 32], codes[order] & (2**32 - 1)])
        return bonds, counts[order] / len(self), floor / len(self)

    def _name_atoms(self, indices: NDArray[np.int64], *, with_residue: bool = True) -> NDArray[np.str_]:
        """Names such as "ARG 36 NH1", which start with the chain if there are several."""
        atoms = self.atoms
        parts = ["residueName", "residueId", "name"] if with_residue else ["name"]
        if with_residue and len(np.unique(atoms["chainId"])) > 1:
            parts.insert(0, "chainId")
        rows, places = np.unique(np.searchsorted(atoms["index"], indices), return_inverse=True)
        words = zip(*(atoms[part][rows].tolist() for part in parts), strict=True)
        names: NDArray[np.str_] = np.array([" ".join(filter(None, each)) for each in words], str)[places]
        return names

    def _name_bonds(self, bonds: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
        return {
            "donor": self._name_atoms(bonds[:, 0]),
            "hydrogen": self._name_atoms(bonds[:, 1], with_residue=False),
            "acceptor": self._name_atoms(bonds[:, 2]),
        }

    def _summarize(self) -> Table:
        bonds, occupancies, floor = self._ranking
        names = self._name_bonds(bonds)
        indices = {f"{role}Index": column for role, column in zip(names, bonds.T, strict=True)}
        counts = self._count_bonds()
        note = f"A frame has {counts.mean():.1f} hydrogen bonds on average (standard deviation {counts.std():.1f})"
        if floor:
            warn(f"there are too many distinct bonds, so the table has only those with an occupancy above {floor:.2g}")
        note += "." if floor else f", of {len(bonds)} that occur."
        return Table(names | {"occupancy": occupancies} | indices, note, {"occupancy": ".3f"})

    def _draw(self, figure: "Figure") -> None:
        figure.set_size_inches(7, 7.4)
        # Subfigures have margins of their own, so the bonds' long names do not narrow the curve.
        grid = figure.add_gridspec(2, height_ratios=[2, 3])
        upper, lower = (figure.add_subfigure(grid[row]).subplots() for row in range(2))
        x, label = time_axis(self.times, self.steps)
        upper.plot(x, self._count_bonds(), linewidth=1, marker="." if len(x) < 60 else "")
        upper.set(xlabel=label, ylabel="hydrogen bonds")
        upper.set_title(f"closer than {self.cutoff:g} nm and straighter than {self.angle:g}°", fontsize="medium")
        bonds, occupancies, _ = self._ranking
        bonds = bonds[:_DRAWN_BONDS]
        names = ["{}-{} ··· {}".format(*each) for each in zip(*self._name_bonds(bonds).values(), strict=True)]
        lower.barh(range(len(bonds)), occupancies[: len(bonds)])
        lower.set_yticks(range(len(bonds)), list(map(plain, names)))
        lower.tick_params("y", labelsize="small")
        lower.invert_yaxis()
        lower.set(xlabel="occupancy: the fraction of frames", xlim=(0, 1))
        lower.set_title(f"the {len(bonds)} most frequent", fontsize="medium")
