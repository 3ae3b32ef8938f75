"""A histogram of distances in each frame."""

from typing import Any

import numpy as np
import openmm

from ...core.analyzer import Analyzer
from ...core.inputs import Frames, Length
from ...core.pairoptions import as_atom_lists, as_rdf_options
from ...files import FrameFile, Table
from ...files.kinds.rdf import describe_rdf, split_rdf
from ...files.output import PathLike
from ...trajectory.trajectory import Trajectory
from ..outputs import FRAMES, PLOT, SUMMARY, Output
from ..periodicity import make_periodic
from ..runner import Runner
from ..selection import AtomChoice, Selection, follow_atoms, identities, require_trajectory
from . import Batch, Job


class RdfJob(Job):
    """The counts of each frame, with its volume. The trajectory is periodic."""

    def __init__(self, trajectory: Trajectory, selection: Selection, cutoff: Length, bins: int) -> None:
        super().__init__(selection)
        self._options = as_rdf_options(cutoff, bins, as_atom_lists(), by_frame=True)
        # Bad settings fail here, before a file is made.
        first = trajectory.read(selection.read, trajectory.frames[:1], True)
        Analyzer("Reference").rdf(first.positions[0, :1].repeat(2, 0), cutoff, bins, box=first.boxes)
        lists = selection.particles, selection.sources, selection.per_atom.get("groups")
        self.description = describe_rdf(self._options.cutoff, bins, identities(trajectory), *lists)
        self.description.attributes |= selection.followed_attributes()

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """The fields of an RDF file."""
        frames, atoms = Frames(batch.positions, batch.boxes), as_atom_lists(**batch.arguments)
        count, options = len(batch.arguments["particles"]), self._options._replace(atoms=atoms)
        if atoms.is_empty:
            volumes = np.abs(np.linalg.det(np.asarray(batch.boxes)))
            nothing = {"frameCounts": np.zeros(options.bins, np.int64), "numPairs": np.zeros(1, np.int64)}
            return split_rdf(nothing | {"volumes": volumes}, count)
        try:
            return split_rdf(analyzer._native.rdf(frames.native(), options), count)
        except openmm.OpenMMException:
            # A box has shrunk too far. Taking the frames one by one gives the message that frame's own number.
            for place, number in enumerate(batch.frames):
                frames.first = number - place
                analyzer._native.rdf(frames.native(place), options)
            raise


def analyze(
    self: Runner,
    trajectory: Trajectory,
    cutoff: Length = 1.2,
    bins: int = 200,
    *,
    select: AtomChoice = "all",
    sources: "AtomChoice | None" = None,
    exclude: str | None = None,
    follow: bool | None = None,
    output: PathLike | None = None,
    summary: PathLike | None = None,
    plot: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> Table | None:
    """Computes the radial distribution function of the sources around the selected atoms.

    Parameters
    ----------
    trajectory
        The frames. They need a box, and count as periodic whether or not the Trajectory says so.
    cutoff, bins
        The end of the last bin in nm, at most half the box, and the number of bins.
    select, sources, exclude
        The atoms at the centre, those around them, and the pairs to leave out; see the class.
    follow
        Whether selections that depend on positions, such as "around 6 protein", are evaluated anew in each frame.
    output
        An RDF file with every frame's counts (.h5), or the table (.csv).
    summary
        A file for the table (.csv).
    plot
        A picture of g(r) and of the running coordination number (.png, .pdf, .svg, .jpg).
    overwrite, resume
        What to do about existing files; see the class.

    Returns
    -------
    Table
        For each bin its middle rNm, g, upperEdgeNm, the cumulative number of neighbors up to that edge, and the count
        of pairs. It is None only if ``resume`` finds the work already finished.
    """
    trajectory = make_periodic(require_trajectory(trajectory), "an RDF")
    job = RdfJob(trajectory, follow_atoms(trajectory, select, sources, exclude, follow), cutoff, bins)
    outputs = [Output(output, FRAMES | SUMMARY), Output(summary, SUMMARY), Output(plot, PLOT)]
    return self._run(trajectory, job, outputs, overwrite, resume, FrameFile.summary)
