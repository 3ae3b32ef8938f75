"""How far each frame's conformation is from a given one or, in a simulation, from the nearest earlier one."""

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..core.analyzer import Analyzer
from ..core.inputs import InputError, Length, PathLike, as_fingerprint_format, as_integer
from ..files import Description, Field, FrameFile, Table
from ..files.frameindex import FrameIndex
from ..forces import DensityForce, NeighborListForce
from ..running.analysis import Analysis, Arrays
from ..running.options import Flag, Options, option, required
from ..running.reporter import ForceReporter
from ..running.runner import Run
from ..running.selection import AtomChoice, Selection, select_atoms
from ..running.simulation import SimulationSource
from ..running.sources import Source, read_other
from ..trajectory.proximity import get_host_analyzer
from ..trajectory.trajectory import Batch

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Fingerprints(Options):
    """The form of a fingerprint."""

    _: KW_ONLY
    length: int = option(1024, "the bytes in a fingerprint", "N")
    resolution: Length = option(0.05, "the step of its distances, in nm", "NM")

    def _describe(self, source: Source, selection: Selection, kind: str, fields: dict[str, Field]) -> Description:
        self._format = as_fingerprint_format(self.length, self.resolution)
        particles = selection.particles.astype(np.int32)
        attributes = {"resolution": self._format["resolution"], "numAtoms": len(source.atoms)}
        return Description(kind, fields, attributes, {"particles": particles} | source.atoms.constants(particles))


class Similar(_Fingerprints, Analysis):
    """List the frames whose conformation is nearest to a structure or to one of the frames.

    Frames are compared by their fingerprints, so they need no fitting. The summary has the columns rank, frame, timePs,
    distance and meanDifferenceNm, nearest first.
    """

    output_help: ClassVar[str] = "the list (.csv), or every frame's distance (.h5)"
    has_images: ClassVar[bool] = False
    prints_all: ClassVar[bool] = True

    query: PathLike | int | None = option(
        None,
        "a file of the structure to look for: by default the trajectory's own",
        python="It may also be the number of a frame, where a negative one counts from the end.",
        flags=[Flag("", "", "FILE"), Flag("--frame", "look for this frame of the trajectory instead", "N")],
    )
    _: KW_ONLY
    select: "AtomChoice | None" = option("protein and name CA", "the atoms to compare by", "TEXT")
    count: int = option(10, "the number of frames to list", flags=[Flag("-k --count", "", "N")])

    def prepare(self, source: Source) -> None:
        if as_integer("count", self.count, 64) < 1:
            raise InputError(f"count=... must be at least 1, got {self.count}")
        if source.choice:
            raise InputError("conformations are compared as whole molecules; leave out periodic=True")
        select = "all" if self.select is None else self.select
        self.selection = selection = select_atoms(source, select, follow=self.follow, can_follow=(), has_images=False)
        if isinstance(self.query, int | np.integer):
            positions = source.read_frame(selection.particles, False, int(self.query)).positions[0]
        elif self.query is None and not source.has_positions:
            raise InputError(f"{source.name} has no coordinates to look for; give query=FILE or query=N")
        else:
            self.inputs += [] if self.query is None else [self.query]
            positions = read_other(source, selection.particles, self.query or source.name, False)[0]
        self.description = self._describe(source, selection, "resemblance", {"distances": Field("int64")})
        self._query = get_host_analyzer().fingerprints(positions, **self._format)  # Every platform gives these bytes.
        self.description.constants["query"] = self._query

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        fingerprints = analyzer.fingerprints(batch.positions, **atoms, **self._format)
        return {"distances": np.abs(fingerprints.astype(np.int16) - self._query).sum(1, np.int64)}

    def tabulate(self, file: "ResemblanceFile") -> Table:
        return file.nearest(self.count)


class Call(Similar, Run[Table]):
    """``TrajectoryAnalyzer.similar``."""


class _Novelty(_Fingerprints, Analysis):
    """Each frame's fingerprint, and the nearest earlier one."""

    def describe(self, source: Source, selection: Selection, analyzer: Analyzer) -> None:
        self.selection, self._keeper = Selection(selection.particles), analyzer
        fields = {
            "fingerprints": Field("uint8", (self.length,)),
            "distances": Field("int64"),
            "nearestSteps": Field("int64"),
        }
        self.description = self._describe(source, selection, "similarity", fields)
        self._index, self._steps = FrameIndex(np.empty((0, self.length), np.uint8), analyzer), list[int]()

    def rewind(self, file: FrameFile) -> None:
        self._index, self._steps = FrameIndex(file.fingerprints[...], self._keeper), file.steps.tolist()

    def compute(self, analyzer: Analyzer, batch: Batch, atoms: Arrays) -> Arrays:
        fingerprints = analyzer.fingerprints(batch.positions, **atoms, **self._format)
        distances, steps = np.full((2, len(fingerprints)), -1)
        for row, fingerprint in enumerate(fingerprints):
            if self._steps:
                nearest, distance = self._index.search(fingerprint)
                distances[row], steps[row] = distance.item(), self._steps[nearest.item()]
            self._index.add(fingerprint)
            self._steps.append(batch.frames[row])
        return {"fingerprints": fingerprints, "distances": distances, "nearestSteps": steps}


class SimilarityReporter(_Fingerprints, ForceReporter):
    """Logs each frame's fingerprint, and how far it is from the nearest earlier one, be that of an earlier run."""

    force: DensityForce | NeighborListForce = required("a Force in the simulation's System. Only its particles matter")
    _: KW_ONLY
    analyzer: Analyzer | None = option(
        None, "where the fingerprints are kept and searched: by default the fastest platform"
    )

    def __post_init__(self) -> None:
        self._hold((NeighborListForce if NeighborListForce.isinstance(self.force) else DensityForce).cast(self.force))
        as_fingerprint_format(self.length, self.resolution)
        super().__post_init__()

    def _prepare(self, source: SimulationSource) -> Analysis:
        analysis = _Novelty.copy_from(self)
        analysis.describe(source, self._select(source), self.analyzer or Analyzer())
        return analysis

    def _list_settings(self, force: DensityForce | NeighborListForce) -> dict[str, Any]:
        return {"particles": force.getParticles()}


class ResemblanceFile(FrameFile, kind="resemblance"):
    """A resemblance file."""

    _step_heading = "frame"

    def nearest(self, count: int) -> Table:
        """Return the ``count`` frames nearest to the query, in that order. Ties go to the earlier frame."""
        series = self.series()
        rows = np.argsort(series["distance"], kind="stable")[:count]
        columns = {"rank": np.arange(1, len(rows) + 1)} | {name: column[rows] for name, column in series.items()}
        return Table(columns, formats={"timePs": ".3f", "meanDifferenceNm": ".4f"})

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        distances = self.distances[frames]
        return {"distance": distances, "meanDifferenceNm": distances * self.resolution / len(self.query)}

    def _summarize(self) -> Table:
        return self.nearest(len(self))

    def _draw(self, figure: "Figure") -> None:
        self._draw_series(axes := figure.subplots(), self.series()["meanDifferenceNm"])
        axes.set(ylabel="mean difference from the query's distances (nm)", ylim=(0, None))


class SimilarityFile(FrameFile, kind="similarity"):
    """A similarity file. Its summary has the frames that were farthest from all earlier ones first."""

    def _list_values(self, frames: slice) -> dict[str, NDArray[Any]]:
        return {"distance": self.distances[frames], "nearestStep": self.nearestSteps[frames]}

    def _summarize(self) -> Table:
        series = self.series()
        rows = np.argsort(-series["distance"], kind="stable")
        return Table({name: column[rows] for name, column in series.items()}, formats={"timePs": ".3f"})

    def _draw(self, figure: "Figure") -> None:
        distances = self.distances[:] * self.resolution / self.fingerprints.shape[1]
        self._draw_series(axes := figure.subplots(), np.where(distances < 0, np.nan, distances))
        axes.set(ylabel="mean difference from the nearest earlier frame (nm)", ylim=(0, None))
