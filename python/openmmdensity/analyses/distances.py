"""All distances between some atoms in each frame."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..core.analyzer import Analyzer
from ..core.inputs import InputError, float_size
from ..core.packed import countPairs
from ..files import Description, Field, FrameFile, Table
from ..files.averages import average
from ..files.identities import label_atoms
from ..files.reduce import reduce_rows
from ..running import export
from ..running.analysis import Analysis, Arrays
from ..running.options import option
from ..running.outputs import FRAMES, Exporter
from ..running.runner import FrameRun
from ..running.selection import find_everything, select_atoms
from ..running.sources import Source
from ..trajectory.trajectory import Batch, Trajectory

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PIECE = 2**22  # The most distances that are in memory at once.


class Distances(Analysis):
    """Write all distances between the selected atoms in each frame.

    The summary has each pair's mean, and the series each frame's least, mean and greatest distance.
    A result too large for the disk is refused at once.
    """

    output_help: ClassVar[str] = "frames by pairs (.h5, .npy), in nm and in the order of SciPy's pdist"
    is_for_frames: ClassVar[bool] = True

    _: KW_ONLY
    dtype: DTypeLike = option("float64", "the type of a stored distance", choices=("float32", "float64"))

    def prepare(self, source: Source) -> None:
        select = find_everything(source) if self.select is None else self.select
        self.selection = selection = select_atoms(source, select, follow=self.follow, can_follow=())
        particles = selection.particles.astype(np.int32)
        self._pairs, self.dtype = countPairs(len(particles)), f"float{8 * float_size(self.dtype)}"
        if not self._pairs:
            raise InputError("distances need at least two atoms, but the selection has one")
        if any((path is None) == (name == "output") for name, path in self.wanted.items()):
            _require_few(len(particles))
        self.weight, self.parts = len(particles) // 6 + 1, -(-self._pairs // _PIECE)
        self.description = Description(
            "distances",
            {"distances": Field(self.dtype, (self._pairs,), "nm")},
            {"periodic": selection.periodic, "numAtoms": len(source.atoms)},
            {"particles": particles} | source.atoms.constants(particles),
            {"distances": ("pair",)},
        )

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        """One piece of each frame's distances."""
        start = atoms.get("part", 0) * _PIECE
        piece: Arrays = {"start": start, "count": min(_PIECE, self._pairs - start), "dtype": self.dtype}
        distances = np.empty((len(batch.frames), piece["count"]), self.dtype)
        for row, positions in enumerate(batch.positions):
            box = None if batch.boxes is None else batch.boxes[row]
            distances[row] = analyzer.distances(positions, box=box, particles=atoms["particles"], **piece)
        return {"distances": distances}

    def list_formats(self, trajectory: Trajectory) -> dict[str, Exporter | None]:
        return FRAMES | {".npy": export.write_npy}


def _require_few(count: int) -> None:
    if countPairs(count) > _PIECE:
        raise InputError(
            f"a summary, series or plot of distances takes at most {_PIECE} pairs, but {count} atoms have "
            f"{countPairs(count)}; select fewer, such as 'name CA', or give only output=..."
        )


class Call(Distances, FrameRun):
    """``TrajectoryAnalyzer.distances``."""


class DistanceFile(FrameFile, kind="distances"):
    """A distance file."""

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        _require_few(len(self.particles))
        rows = reduce_rows(
            self.distances, frames, lambda rows: np.column_stack([rows.min(1), rows.mean(1, float), rows.max(1)])
        )
        return dict(zip(("leastNm", "meanNm", "greatestNm"), rows.T, strict=True))

    def _summarize(self) -> Table:
        _require_few(len(self.particles))
        pairs, order = self.particles[np.array(np.triu_indices(len(self.particles), 1))], np.argsort(self.particles)
        names = label_atoms({name: column[order] for name, column in self.atoms.items()}, pairs)
        mean, spread, error = average(self.distances)
        atoms = {"atom1": names[0], "atom2": names[1], "index1": pairs[0], "index2": pairs[1]}
        return Table(atoms | {"meanNm": mean, "stdNm": spread, "standardErrorNm": error})

    def _draw(self, figure: "Figure") -> None:
        from scipy.spatial.distance import squareform

        _require_few(len(self.particles))
        figure.set_size_inches(10, 4.4)
        titles = "mean distance (nm)", "standard deviation (nm)"
        for axes, values, title in zip(figure.subplots(1, 2), average(self.distances)[:2], titles, strict=True):
            figure.colorbar(axes.imshow(squareform(values), origin="lower"), label=title, pad=0.02)
            axes.set(xlabel="selected atom", ylabel="selected atom")
            axes.locator_params(integer=True)
