"""All distances between some atoms in each frame."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ... import files
from ...core.analyzer import Analyzer
from ...core.inputs import InputError, Length, float_size
from ...core.packed import countPairs
from ...files.output import PathLike
from ...trajectory.trajectory import Trajectory
from .. import export
from ..outputs import FRAMES, Output
from ..runner import Runner
from ..selection import AtomChoice, Selection, identities, select_atoms
from . import Batch, Job
from .contacts import map_beside

_PIECE = 2**22  # The most distances that are in memory at once.


class DistanceJob(Job):
    """The packed distances between the particles."""

    def __init__(self, trajectory: Trajectory, selection: Selection, dtype: DTypeLike) -> None:
        self._pairs = countPairs(len(selection.particles))
        if not self._pairs:
            raise InputError("distances need at least two atoms, but the selection has one")
        super().__init__(selection, len(selection.particles) // 8 + 1)
        self.parts = -(-self._pairs // _PIECE)
        self._dtype = f"float{8 * float_size(dtype)}"
        atoms, particles = identities(trajectory), selection.particles.astype(np.int32)
        self.description = files.Description(
            "distances",
            {"distances": files.Field(self._dtype, (self._pairs,), "nm")},
            {"periodic": bool(trajectory.periodic), "numAtoms": len(atoms)},
            {"particles": particles} | atoms.constants(particles),
        )

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """One piece of each frame's distances."""
        start = batch.part * _PIECE
        distances = np.empty((len(batch.frames), min(_PIECE, self._pairs - start)), self._dtype)
        for row, positions in enumerate(batch.positions[:, batch.arguments["particles"]]):
            box = None if batch.boxes is None else batch.boxes[row]
            distances[row] = analyzer.distances(
                positions, box=box, start=start, count=distances.shape[1], dtype=self._dtype
            )
        return {"distances": distances}


def analyze(
    self: Runner,
    trajectory: Trajectory,
    output: PathLike,
    *,
    select: AtomChoice = "all",
    dtype: DTypeLike = np.float64,
    contacts: PathLike | None = None,
    plot: PathLike | None = None,
    cutoff: Length | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> None:
    """Writes each frame's distances, in nm and in the order of SciPy's ``pdist``.

    Parameters
    ----------
    trajectory
        The frames.
    output
        A distance file (.h5), or an array of frames by pairs (.npy). One too large for the disk raises OSError at once.
    select
        At least two atoms.
    dtype
        float64, or float32 for half the size.
    contacts, plot, cutoff
        Files for the same atoms' contact map (.csv or .npy) and its picture, and its cutoff as for ``contacts``.
    overwrite, resume
        What to do about existing files; see the class.
    """
    selection = select_atoms(trajectory, select)
    outputs = [Output(output, FRAMES | {".npy": export.write_npy})]
    if contacts is not None or plot is not None:
        outputs += map_beside(self, trajectory, selection.particles, cutoff, contacts, plot)
    self._run(trajectory, DistanceJob(trajectory, selection, dtype), outputs, overwrite, resume)
