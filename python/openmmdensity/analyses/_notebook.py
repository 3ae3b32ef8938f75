"""The density as an MDAnalysis analysis class."""

import MDAnalysis as mda
import numpy as np
from MDAnalysis.analysis.base import AnalysisBase
from numpy.typing import ArrayLike

from ..core.analyzer import Analyzer
from ..core.inputs import Floats, InputError
from ..core.measure import Measure
from ..files.reduce import average_by_residue
from ..running.loop import FrameLoop, Work
from ..running.selection import check_atoms
from ..running.sources import Source
from ..trajectory.trajectory import Batch, frames_per_batch
from ..trajectory.universe import UniverseFrames
from ._measures import Radii, Weights
from .density import Density


class DensityAnalysis(AnalysisBase):  # type: ignore[misc]
    """A measure's value for each of ``atoms`` in each frame of their Universe, in nm although MDAnalysis uses Å.

    Call ``run`` as for any MDAnalysis analysis.

    Parameters
    ----------
    atoms
        The atoms that get a value. They must be the same in every frame.
    measure
        By default the distance product.
    sources
        The atoms that count, as an AtomGroup of the same Universe or as indices; by default ``atoms``. A selection
        made with ``updating=True`` follows the frames.
    exclude, radii, weights
        As for ``TrajectoryAnalyzer.density``.
    periodic, asStored
        As for a Trajectory.
    analyzer
        What computes the values; by default one on the fastest platform.
    verbose
        Whether to show a progress bar.

    Attributes
    ----------
    results.atomValues
        Frames by atoms, in the measure's unit.
    results.mean
        Their mean over the frames.
    results.residueValues
        Their mean over each residue: frames by the residues that have one of the atoms.

    Raises
    ------
    InputError
        If there are no atoms, an index is repeated or out of range, or a periodic frame has no box.
    """

    def __init__(
        self,
        atoms: mda.AtomGroup | mda.Universe,
        measure: Measure | None = None,
        *,
        sources: mda.AtomGroup | ArrayLike | None = None,
        exclude: str | None = None,
        radii: Radii = None,
        weights: Weights | None = None,
        periodic: bool | None = None,
        asStored: bool = False,
        analyzer: Analyzer | None = None,
        verbose: bool = False,
    ) -> None:
        universe = atoms.universe
        if getattr(sources, "universe", universe) is not universe:
            raise InputError("the sources must belong to the same Universe as the atoms")
        super().__init__(universe.trajectory, verbose=verbose)
        self._atoms, self._frames = atoms.atoms, UniverseFrames(universe, periodic, asStored)
        self._followed = sources if isinstance(sources, mda.core.groups.UpdatingAtomGroup) else None
        source, particles = Source(self._frames.scene), check_atoms("atoms", atoms, len(universe.atoms))
        if sources is None and 0 < len(source.scene.count_once(particles)) < len(particles):
            raise InputError(
                "the atoms include several alternate locations of one residue; select one, as in 'not altloc B', or "
                "say which count with sources=..."
            )
        sources = sources if self._followed is None else universe.atoms
        self._analysis = Density(
            measure, select=particles, sources=sources, exclude=exclude, radii=radii, weights=weights
        )
        self._analysis.prepare(source)
        self._loop = FrameLoop(self._analysis, analyzer or Analyzer())

    def _prepare(self) -> None:
        self.results.atomValues = np.empty((self.n_frames, len(self._atoms)))
        selection = self._analysis.selection
        self._extractor = self._frames.scene.make_extractor(selection.read, selection.periodic)
        self._waiting: list[tuple[Floats, Floats]] = []

    def _single_frame(self) -> None:
        selection, done = self._analysis.selection, self._frame_index + 1
        positions, box = self._frames.read(selection.periodic)
        if (
            selection.periodic
            and self._frames.scene.periodic is None
            and done in (1, self.n_frames // 2 + 1, self.n_frames)
        ):
            self._frames.scene.require_fitting_box(positions, box, self._ts.frame)
        self._waiting.append((self._extractor.take(positions, box, self._ts.frame), box))
        batch_size = frames_per_batch(len(selection.read)) if self._followed is None else 1
        if done == self.n_frames or len(self._waiting) == batch_size:
            if self._followed is not None:
                self._loop.atoms["sources"] = self._followed.indices
            stack, boxes = (np.array(column) for column in zip(*self._waiting, strict=True))
            rows = slice(done - len(stack), done)
            batch = Batch(self.frames[rows], self.times[rows], stack, boxes if selection.periodic else None)
            self.results.atomValues[rows] = np.concatenate(
                [each.arrays["values"] for each in self._loop.run([Work(batch)])]
            )
            self._waiting.clear()

    def _conclude(self) -> None:
        self.results.mean = self.results.atomValues.mean(0)
        self.results.residueValues = average_by_residue(self.results.atomValues, self._atoms.resindices)
