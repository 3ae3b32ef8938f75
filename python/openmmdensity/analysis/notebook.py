"""The density as an MDAnalysis analysis class."""

import MDAnalysis as mda
import numpy as np
from MDAnalysis.analysis.base import AnalysisBase
from numpy.typing import ArrayLike

from ..core.analyzer import Analyzer
from ..core.inputs import Floats, InputError
from ..core.measure import Measure, native_measure
from ..files.kinds.reduce import average_by_residue
from ..trajectory.structure import Structure
from ..trajectory.trajectory import frames_per_batch
from ..trajectory.universe import UniverseFrames
from .selection import Radii, Selection, check_atoms, find_groups
from .weights import Weights, add_weights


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
        periodic: bool = False,
        asStored: bool = False,
        analyzer: Analyzer | None = None,
        verbose: bool = False,
    ) -> None:
        everything = atoms.universe.atoms
        if getattr(sources, "universe", atoms.universe) is not atoms.universe:
            raise InputError("the sources must belong to the same Universe as the atoms")
        self._atoms = atoms.atoms
        self._followed = sources if isinstance(sources, mda.core.groups.UpdatingAtomGroup) else None
        if self._followed is not None:
            sources = everything
        super().__init__(atoms.universe.trajectory, verbose=verbose)
        self._measure = Measure(native_measure(measure))
        self._selection = Selection(
            check_atoms("atoms", atoms, len(everything)),
            None if sources is None else check_atoms("sources", sources, len(everything)),
            find_groups(everything, exclude),
        )
        self._selection.find_radii(everything, self._measure, radii)
        if weights is not None:
            add_weights(self._selection, Structure.from_universe(atoms.universe), weights)
        self._arguments = self._selection.for_analyzer()
        self._periodic = periodic
        self._whole = not periodic and not asStored
        self._analyzer = analyzer or Analyzer()

    def _prepare(self) -> None:
        self.results.atomValues = np.empty((self.n_frames, len(self._atoms)))
        self._source = UniverseFrames(self._atoms.universe, self._selection.read, self._periodic, self._whole)
        self._waiting: list[tuple[Floats, Floats]] = []

    def _single_frame(self) -> None:
        self._waiting.append(self._source.read())
        done = self._frame_index + 1
        batch_size = frames_per_batch(len(self._selection.read)) if self._followed is None else 1
        if done == self.n_frames or len(self._waiting) == batch_size:
            atoms = self._arguments | ({} if self._followed is None else {"sources": self._followed.indices})
            positions, boxes = (np.array(column) for column in zip(*self._waiting, strict=True))
            self.results.atomValues[done - len(positions) : done] = self._analyzer.density(
                positions, self._measure, box=boxes if self._periodic else None, **atoms
            )
            self._waiting.clear()

    def _conclude(self) -> None:
        self.results.mean = self.results.atomValues.mean(0)
        self.results.residueValues = average_by_residue(self.results.atomValues, self._atoms.resindices)
