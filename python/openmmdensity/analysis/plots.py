"""Pictures of a density along the residues and over time, and of a contact map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from .. import files
from .._inputs import Floats
from .analyzer import ContactMap
from .export import blocks_of_rows
from .selection import average_by_residue

_TIME_BINS = 500
_RESIDUE_BINS = 2000
_DPI = 130
_LABELS = {
    "distanceProduct": "ln distance product",
    "distanceSum": "distance sum (nm)",
    "inverseSquare": "weighted contact number (nm⁻²)",
    "coordination": "coordination number",
    "gaussian": "Gaussian density",
    "custom": "custom measure",
}


def plot_density(file: files.FrameFile, path: str) -> None:
    """Draws each residue's mean with its standard deviation over time and, below, its change from that mean."""
    with np.errstate(invalid="ignore"):  # Infinite values leave gaps.
        mean, spread, changes = _summarize(file)
    first = np.unique(file.atoms["residueIndex"], return_index=True)[1]
    is_series = len(file) > 1
    figure = Figure((9, 6 if is_series else 3.2), layout="constrained")
    axes = figure.subplots(1 + is_series, sharex=True, squeeze=False)[:, 0]
    x = _lay_out_residues(axes[-1].xaxis, file.atoms["residueId"][first], file.atoms["chainId"][first])
    axes[0].plot(x, mean, color="C0", linewidth=1, marker="." if len(x) < 60 else "", label="mean")
    axes[0].set(ylabel=_LABELS.get(file.measure, file.measure), xlim=(x[0] - 0.5, x[-1] + 0.5))
    if is_series:
        axes[0].fill_between(x, mean - spread, mean + spread, color="C0", alpha=0.3, lw=0, label="± standard deviation")
        axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
        intervals = np.diff(file.times)
        is_even = intervals[0] > 0 and np.allclose(intervals, intervals[0], rtol=0.01, atol=0)
        y = file.times if is_even else file.steps
        half = (y[1] - y[0]) / 2
        sizes = np.abs(changes[np.isfinite(changes)])
        limit = float(np.percentile(sizes, 99.5) or 1) if sizes.size else 1
        extent = (x[0] - 0.5, x[-1] + 0.5, y[0] - half, y[-1] + half)
        image = axes[1].imshow(changes, "RdBu_r", aspect="auto", origin="lower", extent=extent, vmin=-limit, vmax=limit)
        axes[1].set_ylabel("time (ps)" if is_even else "frame")
        figure.colorbar(image, ax=axes[1], label="change from the residue's mean", extend="both", pad=0.015)
    figure.savefig(path, dpi=_DPI)


def _summarize(file: files.FrameFile) -> tuple[Floats, Floats, Floats]:
    """Each residue's mean and standard deviation, and the changes from the mean, averaged in bins."""
    residues = file.residues["index"] if file.perResidue else file.atoms["residueIndex"]
    origin = average_by_residue(file.values[:1], residues)[0]
    time_bins = np.arange(len(file)) * min(len(file), _TIME_BINS) // len(file)
    residue_bins = np.arange(len(origin)) * min(len(origin), _RESIDUE_BINS) // len(origin)
    sums, squares = np.zeros((2, len(origin)))
    binned = np.zeros((time_bins[-1] + 1, residue_bins[-1] + 1))
    for rows in blocks_of_rows(file.values):
        block = average_by_residue(file.values[rows], residues) - origin
        sums += block.sum(0)
        squares += (block**2).sum(0)
        np.add.at(binned, time_bins[rows], average_by_residue(block, residue_bins))
    shift = sums / len(file)
    changes = binned / np.bincount(time_bins)[:, None] - average_by_residue(shift[None], residue_bins)
    return origin + shift, np.sqrt(np.maximum(squares / len(file) - shift**2, 0)), changes


def plot_contacts(contacts: ContactMap, path: str) -> None:
    """Draws a square map of contact frequencies."""
    frequencies, residues, cutoff = contacts
    ids, chains = residues["id"], residues["chainId"]
    figure = Figure((6.6, 5.6), layout="constrained")
    axes = figure.subplots()
    _lay_out_residues(axes.yaxis, ids, chains)
    x = _lay_out_residues(axes.xaxis, ids, chains)
    edges = (x[0] - 0.5, x[-1] + 0.5)
    image = axes.imshow(frequencies, "Blues", origin="lower", extent=(*edges, *edges), vmin=0, vmax=1)
    figure.colorbar(image, label=f"fraction of frames with atoms closer than {cutoff:g} nm", pad=0.02)
    figure.savefig(path, dpi=_DPI)


def _lay_out_residues(axis: Axis, ids: NDArray[Any], chains: NDArray[Any]) -> Sequence[int]:
    """Labels an axis, and returns each residue's place on it: its number, if they run without a break."""
    axis.set_label_text("residue")
    axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 2.5, 5, 10]))
    start = int(ids[0]) if ids[0].isdigit() else 0
    if ids.tolist() == [str(number) for number in range(start, start + len(ids))]:
        return range(start, start + len(ids))
    names = np.char.add(np.char.add(chains, " "), ids) if len(set(chains)) > 1 else ids
    labels = dict(enumerate(np.char.replace(names, "$", r"\$").tolist()))
    axis.set_major_formatter(FuncFormatter(lambda place, _: labels.get(place, "")))
    return range(len(ids))
