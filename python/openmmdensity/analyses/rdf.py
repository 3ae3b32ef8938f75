"""The radial distribution function: a histogram of distances in each frame."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.analyzer import Analyzer
from ..core.inputs import Floats, Frames, InputError, Length, as_integer, as_length
from ..core.statistics import RadialDistribution, count_distances
from ..files import Description, Field, FrameFile, Table
from ..files.averages import Average, average
from ..files.reduce import blocks_of_rows, reduce_rows, total
from ..running.analysis import Arrays, PairAnalysis, is_empty
from ..running.options import option
from ..running.reporter import PairReporter
from ..running.runner import Run
from ..running.selection import AtomChoice, find_everything
from ..running.sources import Source
from ..trajectory.trajectory import Batch

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BINS = 2**20
_SHELL_END = 1.7  # The minimum after a peak is looked for up to this multiple of the peak's distance.


class Rdf(PairAnalysis):
    """Compute the radial distribution function g(r) of the sources around the selected atoms.

    The frames need a box, of which a solute alone takes only the first volume. The summary has, for each bin, its
    middle rNm, g, upperEdgeNm, the cumulative number of neighbors up to that edge, and the count of pairs.
    """

    cutoff: Length = option(1.2, "the end of the last bin in nm, at most half the box", "NM")
    bins: int = option(200, "the number of bins", "N")
    _: KW_ONLY
    select: "AtomChoice | None" = option(None, "the atoms at the centre: by default all but massless sites", "TEXT")

    def prepare(self, source: Source) -> None:
        cutoff, bins = as_length("cutoff", self.cutoff), as_integer("bins", self.bins)
        if not 1 <= bins <= _MOST_BINS:
            raise InputError(f"bins must be from 1 to {_MOST_BINS}, got {bins}")
        source.require_box("an RDF")
        self.selection = self._select_pairs(source, find_everything(source, with_sites=False))
        self.selection.periodic |= source.is_box_given and source.choice is None
        self.takes_device, self._volume = self.selection.periodic, abs(float(np.linalg.det(source.scene.box)))
        attributes: dict[str, Any] = {} if self.selection.periodic else {"periodic": False}
        self.description = Description(
            "rdf",
            {
                "counts": Field("int64", (bins,)),
                "volumes": Field("float64", unit="nm^3"),
                "numPairs": Field("int64"),
                "numParticles": Field("int64"),
            },
            {"cutoff": cutoff, "numAtoms": len(source.atoms)} | attributes | self.selection.followed_attributes(),
            {"edges": np.linspace(0, cutoff, bins + 1)} | source.atoms.selection(**self.selection.for_file()),
            {"counts": ("bin",), "edges": ("edge",)},
        )

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        count, boxes = len(batch.frames), batch.boxes
        if boxes is None:  # In this one no image is within the cutoff.
            boxes = np.diag(np.ptp(batch.positions, axis=1).max(0) + 2.1 * as_length("cutoff", self.cutoff))[None]
        if is_empty(atoms):
            volumes = np.abs(np.linalg.det(boxes))
            found = {
                "frameCounts": np.zeros(self.bins, np.int64),
                "numPairs": np.zeros(1, np.int64),
                "volumes": volumes,
            }
        else:
            found = count_distances(analyzer, Frames(batch.positions, boxes), self.cutoff, self.bins, atoms, True)
        return {
            "counts": found["frameCounts"].reshape(count, -1),
            "volumes": np.full(count, self._volume) if batch.boxes is None else found["volumes"],
            "numPairs": found["numPairs"].repeat(count),
            "numParticles": np.full(count, len(atoms["particles"])),
        }


class Call(Rdf, Run[Table]):
    """``TrajectoryAnalyzer.rdf``."""


class RdfReporter(Rdf, PairReporter):
    """Writes a histogram of distances at regular steps. ``load(file).rdf()`` gives g(r) of all the frames.

    The System must be periodic.
    """

    _: KW_ONLY
    groups: ArrayLike | None = option(
        None, "an integer for every particle, as for an Analyzer, in place of ``exclude``"
    )

    def _define(self) -> Rdf:
        return Rdf.copy_from(self, **self._rename(select=self.particles, exclude=self.groups))


class RdfFile(FrameFile, kind="rdf"):
    """An RDF file. Its series has the mean number of neighbors within the cutoff."""

    def rdf(self) -> RadialDistribution:
        """Return the radial distribution function of all the frames, as ``Analyzer.rdf`` gives it."""
        self._require_frames()
        counts = total(self.counts)
        density = sum((self.numPairs[rows] / self.volumes[rows]).sum() for rows in blocks_of_rows(self.volumes))
        with np.errstate(invalid="ignore"):
            g = counts / (density * 4 / 3 * np.pi * np.diff(self.edges**3))
            return RadialDistribution(self.edges, g, counts.cumsum() / total(self.numParticles), counts)

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        pairs, particles = reduce_rows(self.counts, frames, lambda rows: rows.sum(1)), self.numParticles[frames]
        return {"neighbors": pairs / np.where(particles > 0, particles, np.nan), "volumeNm3": self.volumes[frames]}

    def _summarize(self) -> Table:
        rdf = self.rdf()
        columns = {"rNm": rdf.centers, "g": rdf.g, "upperEdgeNm": rdf.edges[1:], "cumulative": rdf.cumulative}
        shells, counts = 4 / 3 * np.pi * np.diff(self.edges**3), self.counts
        g = self._average_ratio(rdf.g, lambda rows: counts[rows] / shells, self.numPairs[:] / self.volumes[:])
        within = self._average_ratio(rdf.cumulative, lambda rows: counts[rows].cumsum(1), self.numParticles[:])
        errors = {"gSd": g.spread, "gStandardError": g.error}
        errors |= {"cumulativeSd": within.spread, "cumulativeStandardError": within.error}
        formats = dict.fromkeys(columns | errors, ".4f")
        return Table(columns | {"count": rdf.counts} | errors, _describe_peak(rdf), formats)

    def _average_ratio(self, ratio: Floats, read: Callable[[slice], Floats], divisors: NDArray[Any]) -> Average:
        """Return the Average of a ratio of two sums over frames, to first order in each frame's part of the divisor."""
        mean = divisors.mean() or np.nan
        return average(self.counts, lambda rows: ratio + (read(rows) - ratio * divisors[rows, None]) / mean)

    def _draw(self, figure: "Figure") -> None:
        rdf = self.rdf()
        figure.set_size_inches(7, 5.4)
        upper, lower = figure.subplots(2, sharex=True, height_ratios=[2, 1])
        upper.axhline(1, color="0.7", linewidth=0.8)
        upper.plot(rdf.centers, rdf.g)
        upper.set(ylabel="g(r)", ylim=(0, None))
        lower.plot(rdf.edges[1:], rdf.cumulative)
        lower.set(xlabel="distance r (nm)", ylabel="neighbors within r", xlim=(0, self.cutoff), ylim=(0, None))
        if (end := _find_shell_end(rdf)) is not None:  # The bulk's growth with the cube of r would hide the plateau.
            count = rdf.cumulative[end]
            lower.axhline(count, color="0.4", linewidth=0.8, linestyle="--")
            lower.annotate(
                f"{count:.3g} within {rdf.edges[end + 1]:.3g} nm", (0, count), (4, 3), textcoords="offset points"
            )
            lower.set_ylim(0, min(3 * count, 1.3 * rdf.cumulative[-1]))
        lower.grid(color="0.9")


def _find_shell_end(rdf: RadialDistribution) -> int | None:
    """The bin of the minimum after the highest peak, if that is within the cutoff. A flat one has its first."""
    peak = int(np.argmax(rdf.g))
    shell = rdf.g[peak : np.searchsorted(rdf.centers, _SHELL_END * rdf.centers[peak])]
    low = int(np.argmin(shell))
    return peak + low if 0 < low < len(shell) - 1 else None


def _describe_peak(rdf: RadialDistribution) -> str:
    """A sentence on the highest peak, and the shell that it ends in."""
    if not rdf.counts.any():
        return "No pair is within the cutoff."
    r, peak = rdf.centers, np.argmax(rdf.g)
    text = f"The highest value is g = {rdf.g[peak]:.3g} at {r[peak]:.3f} nm."
    if (low := _find_shell_end(rdf)) is not None:
        text += f" The minimum after it is at {r[low]:.3f} nm, with {rdf.cumulative[low]:.3g} neighbors up to there."
    return text
