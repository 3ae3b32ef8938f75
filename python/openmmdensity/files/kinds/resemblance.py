"""Resemblance files: how far every frame's fingerprint is from that of one conformation."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..description import Description, Field
from ..identities import Atoms
from ..pictures import time_axis
from ..reader import FrameFile
from ..table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def describe_resemblance(
    query: NDArray[np.uint8], resolution: float, atoms: Atoms, particles: NDArray[Any]
) -> Description:
    """Describe a file of "distances" from the fingerprint `query`, in steps of `resolution` nm."""
    particles = particles.astype(np.int32)
    return Description(
        "resemblance",
        {"distances": Field("int64")},
        {"resolution": float(resolution), "numAtoms": len(atoms)},
        {"query": query, "particles": particles} | atoms.constants(particles),
    )


class ResemblanceFile(FrameFile):
    """A resemblance file."""

    def nearest(self, count: int) -> Table:
        """Return the ``count`` frames nearest to the query, in that order. Ties go to the earlier frame."""
        distances = self.distances[:]
        rows = np.argsort(distances, kind="stable")[:count]
        columns = {
            "rank": np.arange(1, len(rows) + 1),
            "frame": self.steps[rows],
            "timePs": self.times[rows],
            "distance": distances[rows],
            "meanDifferenceNm": self._in_nm(distances[rows]),
        }
        return Table(columns, formats={"timePs": ".3f", "meanDifferenceNm": ".4f"})

    def _summarize(self) -> Table:
        return self.nearest(len(self))

    def _draw(self, figure: "Figure") -> None:
        x, label = time_axis(self.times, self.steps)
        axes = figure.subplots()
        axes.plot(x, self._in_nm(self.distances[:]), linewidth=1, marker="." if len(x) < 60 else "")
        axes.set(xlabel=label, ylabel="mean difference from the query's distances (nm)", ylim=(0, None))

    def _in_nm(self, distances: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.asarray(distances * self.resolution / len(self.query))
