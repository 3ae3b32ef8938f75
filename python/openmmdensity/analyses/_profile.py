"""The summary and the picture of a density file: each residue's value, and how it changes over the frames."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core.inputs import Floats
from ..core.measure import MEASURE_TYPES
from ..files import FrameFile, Table
from ..files.averages import average
from ..files.density import has_gaps, holds_product, source_counts
from ..files.pictures import draw_profile, lay_out_residues, time_axis
from ..files.reduce import average_by_residue, blocks_of_rows, reduce_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The most cells that the picture's map has along each axis.
_TIME_BINS = 500
_RESIDUE_BINS = 2000
_LABELS = {name: kind.label for name, kind in MEASURE_TYPES.items()} | {"dielectric": "dielectric constant"}


class _ResidueValues:
    """Stands for a dataset of frames by residues, whose rows are worked out from the file's as they are read."""

    def __init__(self, file: FrameFile) -> None:
        self._file = file
        self.shape = file.values.shape
        self._residues = file.residues["index"] if file.perResidue else file.atoms["residueIndex"]
        self._is_product = holds_product(file.description)
        self._fixed_counts = None
        if self._is_product and "sourceCounts" not in file.description.fields:
            self._fixed_counts = average_by_residue(source_counts(file.description)[None], file.atoms["residueIndex"])

    def __len__(self) -> int:
        return len(self._file)

    def __getitem__(self, rows: slice) -> Floats:
        values = self._average(self._file.values[rows])
        if not self._is_product:
            return values
        counts = self._average(self._file.sourceCounts[rows]) if self._fixed_counts is None else self._fixed_counts
        length_unit = json.loads(self._file.measureParameters)["lengthUnit"]
        return np.asarray(length_unit * np.exp(values / np.where(counts > 0, counts, np.nan)))

    def _average(self, columns: NDArray[Any]) -> Floats:
        return average_by_residue(columns.astype(np.float64), self._residues, has_gaps(self._file.description))


def list_means(file: FrameFile, frames: slice) -> dict[str, NDArray[Any]]:
    """Return the column of a density file's series: each frame's mean over its values, or that of its distances."""
    is_distance = holds_product(file.description)

    def find_means(rows: Floats) -> Floats:
        counted = ~np.isnan(rows) | (not is_distance and not has_gaps(file.description))
        return np.asarray(rows.sum(1, where=counted) / np.where(counted.any(1), counted.sum(1), np.nan))

    values = _ResidueValues(file) if is_distance else file.values
    return {"geometricMeanDistanceNm" if is_distance else file.measure: reduce_rows(values, frames, find_means)}


class ResidueProfile:
    """Each residue's average. Residues that a followed selection never chooses are left out."""

    def __init__(self, file: FrameFile) -> None:
        self._file, self._values = file, _ResidueValues(file)
        self._is_distance = holds_product(file.description)
        mean, spread, error = average(self._values, skip_nan=self._is_distance or has_gaps(file.description))
        self._kept = ~np.isnan(mean) if has_gaps(file.description) else np.ones(len(mean), bool)
        self._mean, self._spread, self._error = mean[self._kept], spread[self._kept], error[self._kept]
        self._names = {heading: column[self._kept] for heading, column in file._residue_columns().items()}

    def table(self) -> Table:
        """Return a row for each residue."""
        name = "geometricMeanDistanceNm" if self._is_distance else self._file.measure
        return Table(self._names | {name: self._mean, "standardDeviation": self._spread, "standardError": self._error})

    def draw(self, figure: "Figure") -> None:
        """Draw the profile and, if there are several frames, a map of the changes from it below."""
        if not len(self._mean):
            raise ValueError(f"there is nothing to draw, since '{self._file.followedParticles}' never matches an atom")
        is_series = len(self._file) > 1
        figure.set_size_inches(9, 6 if is_series else 3.2)
        axes = figure.subplots(1 + is_series, sharex=True, squeeze=False)[:, 0]
        x = lay_out_residues(axes[-1].xaxis, self._names["residueId"], self._names["chainId"])
        draw_profile(axes[0], x, self._mean, self._spread if is_series else None, self._label())
        if is_series:
            with np.errstate(invalid="ignore"):  # Infinite values leave gaps.
                self._draw_changes(figure, axes[1], (x[0] - 0.5, x[-1] + 0.5))
            axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)

    def _label(self) -> str:
        if self._is_distance:
            return "geometric mean distance (nm)"
        label = _LABELS.get(self._file.measure, self._file.measure)
        return f"{label}, with weights" if "weights" in self._file.description.constants else str(label)

    def _draw_changes(self, figure: "Figure", axes: "Axes", edges: tuple[float, float]) -> None:
        changes = self._bin_changes()
        y, label = time_axis(self._file.times, self._file.steps)
        half = (y[1] - y[0]) / 2
        sizes = np.abs(changes[np.isfinite(changes)])
        limit = float(np.percentile(sizes, 99.5) or 1) if sizes.size else 1
        extent = (*edges, y[0] - half, y[-1] + half)
        image = axes.imshow(changes, "RdBu_r", aspect="auto", origin="lower", extent=extent, vmin=-limit, vmax=limit)
        axes.set(ylabel=label, facecolor="0.7")  # Where there is no value.
        unit = " (nm)" * self._is_distance
        figure.colorbar(image, ax=axes, label=f"change from the residue's mean{unit}", extend="both", pad=0.015)

    def _bin_changes(self) -> Floats:
        """Return the changes from each residue's mean, averaged in bins of time and of residues."""
        frames, residues = len(self._file), len(self._mean)
        time_bins = np.arange(frames) * min(frames, _TIME_BINS) // frames
        residue_bins = np.arange(residues) * min(residues, _RESIDUE_BINS) // residues
        sums, counts = np.zeros((2, time_bins[-1] + 1, residue_bins[-1] + 1))
        for rows in blocks_of_rows(self._values):
            changes = average_by_residue(self._values[rows][:, self._kept] - self._mean, residue_bins, skip_nan=True)
            np.add.at(sums, time_bins[rows], np.nan_to_num(changes))
            np.add.at(counts, time_bins[rows], ~np.isnan(changes))
        return np.asarray(sums / counts)
