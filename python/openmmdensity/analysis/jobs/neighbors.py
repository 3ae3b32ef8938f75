"""Each frame's neighbor list."""

from typing import Any

import numpy as np

from ... import files
from ...core.analyzer import Analyzer
from ...core.inputs import Length, as_length
from ...files.output import PathLike
from ...trajectory.trajectory import Trajectory
from ..outputs import FRAMES, Output
from ..runner import Runner
from ..selection import AtomChoice, Selection, follow_atoms, identities
from . import LIST_WEIGHT, Batch, Job


class NeighborJob(Job):
    """Neighbor lists. `options` are half, distances, vectors and shifts."""

    def __init__(self, trajectory: Trajectory, selection: Selection, cutoff: float, options: dict[str, Any]) -> None:
        super().__init__(selection, LIST_WEIGHT)
        self.description = files.describeNeighbors(
            cutoff, identities(trajectory), periodic=bool(trajectory.periodic), **selection.for_file(), **options
        )
        self.description.attributes |= selection.followed_attributes()
        if "particles" in selection.followed:
            self.description.fields["selected"] = files.Field("uint8", selection.particles.shape)
        self._cutoff, self._options = cutoff, options

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """The lists, with indices into the whole structure."""
        lists = analyzer.neighbors(batch.positions, self._cutoff, box=batch.boxes, **batch.arguments | self._options)
        numbers = self.selection.read.astype(np.int32)
        arrays: dict[str, Any] = {"indices": [numbers[neighbors.indices] for neighbors in lists]}
        if batch.boxes is not None:
            arrays["boxes"] = batch.boxes
        if "particles" in self.selection.followed:
            selected, lengths = np.zeros((2, 1, len(numbers)), np.int64)
            selected[0, batch.arguments["particles"]] = 1
            lengths[0, batch.arguments["particles"]] = np.diff(lists[0].offsets)
            arrays |= {"selected": selected.astype(np.uint8), "offsets": np.pad(lengths.cumsum(1), ((0, 0), (1, 0)))}
        others = self.description.fields.keys() - arrays.keys()
        return arrays | {name: [getattr(neighbors, name) for neighbors in lists] for name in others}


def analyze(
    self: Runner,
    trajectory: Trajectory,
    output: PathLike,
    cutoff: Length,
    *,
    select: AtomChoice = "all",
    sources: "AtomChoice | None" = None,
    exclude: str | None = None,
    follow: bool | None = None,
    half: bool = False,
    distances: bool = False,
    vectors: bool = False,
    shifts: bool = False,
    overwrite: bool = False,
    resume: bool = False,
) -> None:
    """Writes each frame's neighbor list. ``load(output)[i]`` is the NeighborList of frame i.

    Parameters
    ----------
    trajectory
        The frames.
    output
        A neighbor file (.h5). Its indices count all atoms of the structure.
    cutoff
        Pairs strictly closer than this, in nm, are listed.
    select, sources, exclude
        The atoms that get a row, those that are listed (by default the same), and the pairs to leave out.
    follow
        Whether selections that depend on positions, such as "around 6 protein", are evaluated anew in each frame. A
        followed ``select`` gives every atom of the structure a row, which is empty where it is not chosen.
        If it is None, such selections keep their first atoms, with a warning.
    half
        Whether to list each pair once.
    distances, vectors, shifts
        Whether to store those arrays of the lists too.
    overwrite, resume
        What to do about existing files; see the class.
    """
    options = {"half": half, "distances": distances, "vectors": vectors, "shifts": shifts}
    selection = follow_atoms(trajectory, select, sources, exclude, follow)
    job = NeighborJob(trajectory, selection, as_length("cutoff", cutoff), options)
    self._run(trajectory, job, [Output(output, FRAMES)], overwrite, resume)
