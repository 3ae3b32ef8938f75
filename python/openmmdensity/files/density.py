"""Density files: one value for each particle, or each residue, in every frame."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._inputs import Floats
from ..measure import MEASURE_TYPES, Measure
from .description import Description, Field
from .identities import Atoms
from .kinds.reduce import average_by_residue, blocks_of_rows, mean_and_spread
from .pictures import lay_out_residues, time_axis
from .reader import FrameFile
from .table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The most cells that the picture's map has along each axis.
_TIME_BINS = 500
_RESIDUE_BINS = 2000
_LABELS = {name: kind.label for name, kind in MEASURE_TYPES.items()} | {"dielectric": "dielectric constant"}


def describeDensity(
    measure: Measure,
    atoms: Atoms,
    *,
    periodic: bool = False,
    particles: ArrayLike | None = None,
    sources: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    radii: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    perResidue: bool = False,
) -> Description:
    """Describe a file of a Measure's "values", for a system whose atoms are `atoms`. Radii are in nm.

    There is a column for each particle. With `perResidue` there is one for each residue that has a particle instead,
    in order of residue index.
    """
    constants = atoms.selection(particles, sources, groups)
    columns = len(constants["particles"])
    if radii is not None:
        constants["radii"] = np.array(radii, np.float64)
    if weights is not None:
        constants["weights"] = np.array(weights, np.float64)
    constants |= atoms.constants(constants["particles"])
    if perResidue:
        constants |= atoms.residue_constants(constants["particles"])
        columns = len(constants["residues/index"])
    unit = measure.unit if weights is None else f"{measure.unit}, times that of the weights"
    return Description(
        "density",
        {"values": Field("float64", (columns,), unit)},
        {
            "measure": measure.name,
            "measureParameters": json.dumps(measure.parameters, sort_keys=True),
            "periodic": bool(periodic),
            "perResidue": bool(perResidue),
            "numAtoms": len(atoms),
        },
        constants,
    )


def holds_product(description: Description) -> bool:
    """Tell whether the values are logarithms of plain products of distances, and so give a geometric mean."""
    kind = MEASURE_TYPES.get(str(description.attributes["measure"]))
    return kind is not None and kind.is_log_product and "weights" not in description.constants


def source_counts(description: Description) -> NDArray[Any]:
    """Count the sources of each particle: all but those in its group, which without groups is the particle alone."""
    constants = description.constants
    groups = constants.get("groups", np.arange(int(description.attributes["numAtoms"])))
    of_sources, own = np.sort(groups[constants["sources"]]), groups[constants["particles"]]
    return np.asarray(len(of_sources) - (of_sources.searchsorted(own, "right") - of_sources.searchsorted(own, "left")))


class DensityFile(FrameFile):
    """A density file. `values` is frames by columns, and `file[i]` is one row of it.

    Its summary and its picture give each residue's mean and standard deviation over the frames. They show a distance
    product as the geometric mean distance from the residue's atoms to their sources, in nm.
    """

    def __getitem__(self, index: int) -> NDArray[np.float64]:
        return np.asarray(self.frame(index)["values"])

    def _summarize(self) -> Table:
        mean, spread = mean_and_spread(self.values, self._for_residues())
        name = "geometricMeanDistanceNm" if self._shows_distance() else self.measure
        return Table(self._residue_columns() | {name: mean, "standardDeviation": spread})

    def _draw(self, figure: "Figure") -> None:
        mean, spread = mean_and_spread(self.values, self._for_residues())
        residues, is_series = self._residue_columns(), len(self) > 1
        label = "geometric mean distance (nm)" if self._shows_distance() else _LABELS.get(self.measure, self.measure)
        if "weights" in self.description.constants:
            label += ", with weights"
        figure.set_size_inches(9, 6 if is_series else 3.2)
        profile, *others = axes = figure.subplots(1 + is_series, sharex=True, squeeze=False)[:, 0]
        x = lay_out_residues(axes[-1].xaxis, residues["residueId"], residues["chainId"])
        profile.plot(x, mean, color="C0", linewidth=1, marker="." if len(x) < 60 else "", label="mean")
        profile.set(ylabel=label, xlim=(x[0] - 0.5, x[-1] + 0.5))
        if not is_series:
            return
        with np.errstate(invalid="ignore"):  # Infinite values leave gaps.
            low, high, changes = mean - spread, mean + spread, self._bin_changes(mean)
        profile.fill_between(x, low, high, color="C0", alpha=0.3, lw=0, label="± standard deviation")
        profile.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
        y, y_label = time_axis(self.times, self.steps)
        half = (y[1] - y[0]) / 2
        sizes = np.abs(changes[np.isfinite(changes)])
        limit = float(np.percentile(sizes, 99.5) or 1) if sizes.size else 1
        extent = (x[0] - 0.5, x[-1] + 0.5, y[0] - half, y[-1] + half)
        (heat,) = others
        image = heat.imshow(changes, "RdBu_r", aspect="auto", origin="lower", extent=extent, vmin=-limit, vmax=limit)
        heat.set_ylabel(y_label)
        unit = " (nm)" if self._shows_distance() else ""
        figure.colorbar(image, ax=heat, label=f"change from the residue's mean{unit}", extend="both", pad=0.015)

    def _shows_distance(self) -> bool:
        return holds_product(self.description)

    def _for_residues(self) -> Callable[[Floats], Floats]:
        """Return the function that turns rows of the file into what is shown for each residue."""
        of_atoms = self.atoms["residueIndex"]
        of_columns = self.residues["index"] if self.perResidue else of_atoms
        if not self._shows_distance():
            return lambda rows: average_by_residue(rows, of_columns)
        counts = average_by_residue(source_counts(self.description)[None].astype(np.float64), of_atoms)
        counts[counts == 0] = np.nan
        length_unit = json.loads(self.measureParameters)["lengthUnit"]
        return lambda rows: length_unit * np.exp(average_by_residue(rows, of_columns) / counts)

    def _bin_changes(self, mean: Floats) -> Floats:
        """Return the changes from each residue's mean, averaged in bins of time and of residues."""
        time_bins = np.arange(len(self)) * min(len(self), _TIME_BINS) // len(self)
        residue_bins = np.arange(len(mean)) * min(len(mean), _RESIDUE_BINS) // len(mean)
        sums, counts = np.zeros((2, time_bins[-1] + 1, residue_bins[-1] + 1))
        for_residues = self._for_residues()
        for rows in blocks_of_rows(self.values):
            changes = average_by_residue(for_residues(self.values[rows]) - mean, residue_bins)
            np.add.at(sums, time_bins[rows], np.nan_to_num(changes))
            np.add.at(counts, time_bins[rows], ~np.isnan(changes))
        return np.asarray(sums / counts)
