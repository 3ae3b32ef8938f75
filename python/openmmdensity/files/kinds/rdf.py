"""RDF files: a histogram of distances for every frame."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...core.inputs import Floats
from ...core.pairresults import RadialDistribution
from ..description import Description, Field
from ..identities import Atoms
from ..reader import FrameFile
from ..table import Table
from .reduce import blocks_of_rows, total

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHELL_END = 1.7  # The minimum after a peak is looked for up to this multiple of the peak's distance.


def describe_rdf(
    cutoff: float,
    bins: int,
    atoms: Atoms,
    particles: ArrayLike | None,
    sources: ArrayLike | None,
    groups: ArrayLike | None,
) -> Description:
    """Describe a file that has each frame's "counts", and what they are relative to."""
    fields = {"counts": Field("int64", (bins,)), "volumes": Field("float64", unit="nm^3")}
    return Description(
        "rdf",
        fields | {"numPairs": Field("int64"), "numParticles": Field("int64")},
        {"cutoff": float(cutoff), "numAtoms": len(atoms)},
        {"edges": np.linspace(0, cutoff, bins + 1)} | atoms.selection(particles, sources, groups),
    )


def split_rdf(arrays: dict[str, Any], num_particles: int) -> dict[str, NDArray[Any]]:
    """Return the fields of a file, with an entry for each frame, from the arrays of the bindings."""
    volumes = arrays["volumes"]
    return {
        "counts": arrays["frameCounts"].reshape(len(volumes), -1),
        "volumes": volumes,
        "numPairs": arrays["numPairs"].repeat(len(volumes)),
        "numParticles": np.full(len(volumes), num_particles),
    }


class RdfFile(FrameFile):
    """An RDF file."""

    def rdf(self) -> RadialDistribution:
        """Return the radial distribution function of all the frames, as ``Analyzer.rdf`` gives it."""
        self._require_frames()
        counts = total(self.counts)
        density = sum((self.numPairs[rows] / self.volumes[rows]).sum() for rows in blocks_of_rows(self.volumes))
        with np.errstate(invalid="ignore"):
            g = counts / (density * 4 / 3 * np.pi * np.diff(self.edges**3))
            return RadialDistribution(self.edges, g, counts.cumsum() / total(self.numParticles), counts)

    def _summarize(self) -> Table:
        rdf = self.rdf()
        columns = {"rNm": rdf.centers, "g": rdf.g, "upperEdgeNm": rdf.edges[1:], "cumulative": rdf.cumulative}
        formats = {"rNm": ".4f", "g": ".4f", "upperEdgeNm": ".4f", "cumulative": ".4f"}
        return Table(columns | {"count": rdf.counts}, _describe_peak(rdf), formats)

    def _draw(self, figure: "Figure") -> None:
        rdf = self.rdf()
        figure.set_size_inches(7, 5.4)
        upper, lower = figure.subplots(2, sharex=True, height_ratios=[2, 1])
        upper.axhline(1, color="0.7", linewidth=0.8)
        upper.plot(rdf.centers, rdf.g)
        upper.set(ylabel="g(r)", ylim=(0, None))
        lower.plot(rdf.edges[1:], rdf.cumulative)
        lower.set(xlabel="distance r (nm)", ylabel="neighbors within r", xlim=(0, self.cutoff), yscale="symlog")
        lower.set_ylim(0, None)
        lower.grid(color="0.9")


def _describe_peak(rdf: RadialDistribution) -> str:
    """A sentence on the highest peak, and the shell that it ends in if that is within the cutoff."""
    if not rdf.counts.any():
        return "No pair is within the cutoff."
    r: Floats = rdf.centers
    peak = int(np.argmax(rdf.g))
    text = f"The highest value is g = {rdf.g[peak]:.3g} at {r[peak]:.3f} nm."
    shell = rdf.g[peak : np.searchsorted(r, _SHELL_END * r[peak])]
    low = peak + int(np.argmin(shell))
    if peak < low < peak + len(shell) - 1:
        text += f" The minimum after it is at {r[low]:.3f} nm, with {rdf.cumulative[low]:.3g} neighbors up to there."
    return text
