"""How far each frame's conformation is from one that is looked for."""

from typing import Any

import numpy as np

from ...core.analyzer import Analyzer
from ...core.inputs import Floats, InputError, Length, as_fingerprint_format, as_integer
from ...files import Table
from ...files.kinds.resemblance import ResemblanceFile, describe_resemblance
from ...files.output import PathLike
from ...files.table import write_table
from ...trajectory.trajectory import Trajectory
from ..outputs import FRAMES, PLOT, Output
from ..reference import read_frame, read_structure
from ..runner import Runner
from ..selection import AtomChoice, Selection, identities, select_atoms
from . import Batch, Job


class SimilarJob(Job):
    """The distance of each frame's fingerprint from that of the particles at the positions `query`."""

    def __init__(
        self, trajectory: Trajectory, selection: Selection, query: Floats, length: int, resolution: Length
    ) -> None:
        super().__init__(selection)
        length, resolution = as_fingerprint_format(length, resolution)
        self._format: dict[str, Any] = {"length": length, "resolution": resolution}
        self._query = Analyzer("Reference").fingerprints(query, **self._format)  # Every platform gives these bytes.
        self.description = describe_resemblance(self._query, resolution, identities(trajectory), selection.particles)

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """The sums of absolute differences."""
        fingerprints = analyzer.fingerprints(batch.positions, **batch.arguments, **self._format)
        return {"distances": np.abs(fingerprints.astype(np.int16) - self._query).sum(1, np.int64)}


def analyze(
    self: Runner,
    trajectory: Trajectory,
    query: PathLike | int | None = None,
    *,
    select: AtomChoice = "protein and name CA",
    count: int = 10,
    length: int = 1024,
    resolution: Length = 0.05,
    output: PathLike | None = None,
    plot: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> Table | None:
    """Finds the frames whose conformation is nearest to a structure, or to one of the frames.

    Frames are compared by their fingerprints, so they need no fitting.

    Parameters
    ----------
    trajectory
        The frames. They are not periodic.
    query
        The name of a structure file that has the selected atoms in the same order, or the number of a frame, where a
        negative one counts from the end. By default it is the trajectory's own structure.
    select
        The atoms to compare by.
    count
        The number of frames to list.
    length, resolution
        The form of a fingerprint, as for ``Analyzer.fingerprints``.
    output
        A file for the list (.csv), or a resemblance file with every frame's distance (.h5).
    plot
        A picture of every frame's distance (.png, .pdf, .svg, .jpg).
    overwrite, resume
        What to do about existing files; see the class.

    Returns
    -------
    Table
        The columns rank, frame, timePs, distance and meanDifferenceNm, nearest first. It is None only if ``resume``
        finds the work already finished.
    """
    if as_integer("count", count, 64) < 1:
        raise InputError(f"count must be at least 1, got {count}")
    selection = select_atoms(trajectory, select)
    if trajectory.periodic:
        raise InputError("conformations are compared as whole molecules; leave out periodic=True")
    path = None
    if isinstance(query, int | np.integer):
        positions = read_frame(trajectory, selection.particles, int(query)).positions[0]
    else:
        path, positions = query, read_structure(trajectory, selection.particles, query, select)

    def nearest(file: ResemblanceFile) -> Table:
        return file.nearest(count)

    outputs = [
        Output(output, {".csv": lambda file, path: write_table(nearest(file), path)} | FRAMES),
        Output(plot, PLOT),
    ]
    job = SimilarJob(trajectory, selection, positions, length, resolution)
    return self._run(trajectory, job, outputs, overwrite, resume, nearest, [path])
