"""Solvation files and field files: each frame's solvation energy, or its potential and field at some sites."""

import abc
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.inputs import Floats, Indices
from ..description import Description, Field
from ..identities import Atoms
from ..pictures import lay_out_residues, plain, time_axis
from ..reader import FrameFile
from ..table import Table, write_table
from .reduce import BLOCK, mean_and_spread

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: A field of 1 kJ/mol/nm/e in MV/cm: 1e3 / (Faraday's constant) V/nm.
MV_PER_CM = 1e4 / 96485.33212

_PARTS = ("complex", "part", "rest")
_MOST_CURVES = 10


class Settings(NamedTuple):
    """What a file records of an Electrostatics: its numbers, and the atoms whose charges it has."""

    attributes: dict[str, str | int | float | bool]
    particles: NDArray[Any]
    charges: Floats
    radii: Floats | None

    def constants(self) -> dict[str, NDArray[Any]]:
        """Return the arrays under their names in a file."""
        arrays: dict[str, NDArray[Any]] = {"particles": self.particles.astype(np.int32), "charges": self.charges}
        return arrays | ({} if self.radii is None else {"radii": self.radii})


def describe_solvation(
    settings: Settings, atoms: Atoms, perAtom: bool, part: NDArray[Any] | None = None
) -> Description:
    """Describe a file of "energy" and its "shares". With a `part` they are differences, of the three "energies"."""
    particles = settings.particles.astype(np.int32)
    residues = {} if perAtom else atoms.residue_constants(particles)
    count = len(particles) if perAtom else len(residues["residues/index"])
    fields = {"energy": Field("float64", unit="kJ/mol"), "shares": Field("float64", (count,), "kJ/mol")}
    constants = settings.constants() | atoms.constants(particles) | residues
    if part is not None:
        fields["energies"] = Field("float64", (len(_PARTS),), "kJ/mol")
        constants["part"] = part.astype(np.int32)
    return Description("solvation", fields, settings.attributes | {"numAtoms": len(atoms)}, constants)


def describe_field(settings: Settings, atoms: Atoms, sites: Floats | Indices, others: dict[str, Any]) -> Description:
    """Describe a file of "potential" and "field" at sites: points (Q, 3), or atoms (Q, 1), or bonds (Q, 2).

    `others` are further arrays that change the result, such as groups and sources. Those that are None are left out.
    """
    count = len(sites)
    fields = {"potential": Field("float64", (count,), "kJ/mol/e"), "field": Field("float64", (count, 3), "kJ/mol/nm/e")}
    constants = settings.constants() | {name: np.asarray(array) for name, array in others.items() if array is not None}
    if sites.shape[1] == 3:
        constants |= {"points": sites, "sites": np.array([" ".join(f"{x:g}" for x in site) for site in sites])}
    else:
        indices = sites.astype(np.int32)
        names = _name_atoms(atoms, indices.ravel()).reshape(indices.shape)
        constants |= {"siteAtoms": indices, "sites": np.array([" > ".join(row) for row in names])}
        constants |= atoms.constants(np.unique(indices))
    if sites.shape[1] == 2:
        fields["along"] = Field("float64", (count,), "kJ/mol/nm/e")
    return Description("field", fields, settings.attributes | {"numAtoms": len(atoms)}, constants)


def _name_atoms(atoms: Atoms, indices: Indices) -> NDArray[np.str_]:
    """Return names such as "PHE17 CZ", after the chain if there are several, or the index of an atom without one."""
    table = atoms.constants(indices)
    has_chains = len(set(table["atoms/chainId"])) > 1
    rows = zip(
        indices, *(table[f"atoms/{name}"] for name in ("chainId", "residueName", "residueId", "name")), strict=True
    )
    return np.array(
        [
            f"{chain * has_chains} {residue}{number} {name}".strip() if name else f"atom {index}"
            for index, chain, residue, number, name in rows
        ]
    )


class SeriesFile(FrameFile, abc.ABC):
    """A file whose frames can also be listed as a table."""

    def series(self, frames: slice = slice(None)) -> Table:
        """Return the time series as a table, with fields in MV/cm.

        Parameters
        ----------
        frames
            Which of the file's frames to list, by default all.
        """
        values = self._list_values(frames)
        steps, times = self.steps[frames], self.times[frames]
        repeats = len(next(iter(values.values()))) // max(1, len(steps))
        columns = {"frame": steps.repeat(repeats), "timePs": times.repeat(repeats)}
        return Table(columns | values, formats={"timePs": ".3f"})

    def _write_series(self, path: str) -> None:
        size = max(1, BLOCK // 8 // self.series(slice(1)).numRows)
        for start in range(0, len(self), size):
            write_table(self.series(slice(start, start + size)), path, continued=start > 0)

    @abc.abstractmethod
    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        """Return the columns after the frame and its time, which have equally many rows for each frame."""

    def _draw_series(self, axes: "Axes", values: Floats, label: str | None = None) -> Any:
        x, name = time_axis(self.times, self.steps)
        axes.set_xlabel(name)
        return axes.plot(x, values, linewidth=1, marker="." if len(x) < 60 else "", label=label)[0].get_color()


class SolvationFile(SeriesFile):
    """A solvation file."""

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        if "energies" not in self.description.fields:
            return {"energyKjMol": self.energy[frames]}
        parts = {f"{name}KjMol": column for name, column in zip(_PARTS, self.energies[frames].T, strict=True)}
        return {"differenceKjMol": self.energy[frames]} | parts

    def _summarize(self) -> Table:
        mean, spread = mean_and_spread(self.shares)
        names = self._residue_columns() if self.residues else self.atoms
        total, deviation = mean_and_spread(self.energy)
        note = f"{self._name_energy().capitalize()}: {total:.1f} kJ/mol"
        if len(self) > 1:
            note += f" on average over {len(self)} frames, with a standard deviation of {deviation:.1f}"
        formats = {"meanKjMol": ".2f", "stdKjMol": ".2f"}
        return Table(names | {"meanKjMol": mean, "stdKjMol": spread}, f"{note}.", formats)

    def _draw(self, figure: "Figure") -> None:
        figure.set_size_inches(7, 5.6)
        above, below = figure.subplots(2)
        self._draw_series(above, self.energy[:])
        above.set(ylabel="energy (kJ/mol)", title=self._name_energy())
        mean = mean_and_spread(self.shares)[0]
        if self.residues:
            below.bar(lay_out_residues(below.xaxis, self.residues["id"], self.residues["chainId"]), mean)
        else:
            below.vlines(self.atoms["index"], 0, mean, linewidth=1)
            below.set_xlabel("atom index")
        below.set_ylabel("mean share (kJ/mol)")

    def _name_energy(self) -> str:
        return "polar solvation energy" + " of the complex less its parts" * ("energies" in self.description.fields)


class FieldFile(SeriesFile):
    """A field file."""

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        potential, field = self.potential[frames], self.field[frames].reshape(-1, 3) * MV_PER_CM
        columns = {"site": np.tile(self.sites, len(potential))}
        if self._has_bonds():
            columns["alongMvCm"] = self.along[frames].ravel() * MV_PER_CM
        columns["magnitudeMvCm"] = np.linalg.norm(field, axis=1)
        columns |= {f"{axis}MvCm": column for axis, column in zip("xyz", field.T, strict=True)}
        return columns | {"potentialKjMolE": potential.ravel()}

    def _summarize(self) -> Table:
        found = {"Along": mean_and_spread(self.along)} if self._has_bonds() else {}
        found["Magnitude"] = mean_and_spread(self.field, lambda block: np.linalg.norm(block, axis=-1))
        columns = {"site": self.sites}
        for name, (mean, spread) in found.items():
            columns |= {f"mean{name}MvCm": mean * MV_PER_CM, f"std{name}MvCm": spread * MV_PER_CM}
        columns["meanPotentialKjMolE"], columns["stdPotentialKjMolE"] = mean_and_spread(self.potential)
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
