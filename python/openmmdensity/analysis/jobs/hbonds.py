"""The hydrogen bonds of each frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._inputs import Frames, Indices, InputError, Length
from ...analyzer import Analyzer
from ...files import FrameFile, Table
from ...files.kinds.hbonds import describe_hydrogen_bonds
from ...files.output import PathLike
from ...pairstatistics.donors import Chemistry
from ...pairstatistics.options import Angle, HydrogenBondOptions, as_bond_options, as_donors
from ...trajectory import Trajectory
from ..outputs import FRAMES, PLOT, SERIES, SUMMARY, Output
from ..periodicity import get_first_frame, warn_if_solvent_is_open
from ..runner import Runner
from ..selection import AtomChoice, Selection, check_atoms, find_atoms, identities
from . import Batch, Job


class HydrogenBondJob(Job):
    """Each frame's bonds. The options count the atoms of the whole structure."""

    def __init__(self, trajectory: Trajectory, options: HydrogenBondOptions) -> None:
        selection = Selection(np.unique(options.donors), options.acceptors, options.groups)
        super().__init__(selection)
        self._options = options._replace(
            donors=selection.rows(options.donors).astype(np.int32),
            acceptors=selection.rows(options.acceptors).astype(np.int32),
            groups=None if options.groups is None else options.groups[selection.read],
        )
        self.description = describe_hydrogen_bonds(options, trajectory.periodic, identities(trajectory))
        warn_if_solvent_is_open(trajectory, selection.read, "hydrogen bonds")

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """The bonds, by the structure's indices."""
        arrays = analyzer._native.hydrogenBonds(Frames(batch.positions, batch.boxes).native(), self._options)
        bonds = self.selection.read.astype(np.int32)[arrays["bonds"]]
        return {"bonds": np.split(bonds, arrays["frameOffsets"][1:-1])}


def analyze(
    self: Runner,
    trajectory: Trajectory,
    *,
    select: AtomChoice = "all",
    sources: "AtomChoice | None" = None,
    donors: "AtomChoice | None" = None,
    acceptors: "AtomChoice | None" = None,
    cutoff: Length = 0.3,
    angle: Angle = 150,
    output: PathLike | None = None,
    summary: PathLike | None = None,
    series: PathLike | None = None,
    plot: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> Table | None:
    """Finds the hydrogen bonds of each frame, and how often each occurs.

    Parameters
    ----------
    trajectory
        The frames. Make it periodic if bonds may cross the box, as those of a solvent do.
    select, sources
        The bonds are those among the selected atoms or, with sources, between the two in either direction. A heavy
        atom brings its hydrogens.
    donors, acceptors
        Which of those atoms may donate and accept: by default nitrogen and oxygen. ``donors`` may also be an array of
        shape (D, 2), with a heavy atom and one of its hydrogens in each row.
    cutoff, angle
        The criterion, in nm and degrees, as for ``Analyzer.hydrogenBonds``.
    output
        A hydrogen-bond file with every frame's bonds (.h5), or the table (.csv).
    summary
        A file for the table (.csv).
    series
        A file for the number of bonds in each frame (.csv).
    plot
        A picture of that number, and of the most frequent bonds (.png, .pdf, .svg, .jpg).
    overwrite, resume
        What to do about existing files; see the class.

    Returns
    -------
    Table
        Each bond's donor, hydrogen, acceptor, occupancy and the three atoms' indices, the most frequent first. It is
        None only if ``resume`` finds the work already finished.
    """
    first = find_atoms(trajectory, "select", select)
    second = None if sources is None else find_atoms(trajectory, "sources", sources)
    atoms = first if second is None else np.union1d(first, second)
    chemistry = Chemistry.of_structure(trajectory.structure, lambda: get_first_frame(trajectory))
    donating = _find_donors(trajectory, chemistry, atoms, donors)
    accepting = (
        chemistry.find_polar(atoms) if acceptors is None else _find_among(trajectory, "acceptors", acceptors, atoms)
    )
    groups = None if second is None else _separate_sides(first, second, len(trajectory.structure))
    job = HydrogenBondJob(trajectory, as_bond_options(donating, accepting, cutoff, angle, groups))
    outputs = [Output(output, FRAMES | SUMMARY), Output(summary, SUMMARY), Output(series, SERIES), Output(plot, PLOT)]
    return self._run(trajectory, job, outputs, overwrite, resume, FrameFile.summary)


def _find_among(trajectory: Trajectory, name: str, choice: AtomChoice, atoms: NDArray[Any]) -> NDArray[Any]:
    found = np.intersect1d(find_atoms(trajectory, name, choice), atoms)
    if not len(found):
        raise InputError(f"none of the {name} is among the selected atoms")
    return found


def _find_donors(trajectory: Trajectory, chemistry: Chemistry, atoms: NDArray[Any], given: Any) -> Indices:
    if given is None:
        return chemistry.find_donors(chemistry.find_polar(atoms))
    if isinstance(given, str) or hasattr(given, "universe") or np.ndim(given) != 2:
        return chemistry.find_donors(_find_among(trajectory, "donors", given, atoms))
    pairs = as_donors(given)
    check_atoms("donors", np.unique(pairs), len(trajectory.structure))
    return pairs[np.isin(pairs[:, 0], _find_among(trajectory, "donors", np.unique(pairs[:, 0]), atoms))]


def _separate_sides(first: NDArray[Any], second: NDArray[Any], count: int) -> NDArray[Any]:
    """Groups that exclude the bonds within either side. An atom of both sides may bond to any other."""
    groups = np.arange(count)
    groups[np.setdiff1d(first, second)], groups[np.setdiff1d(second, first)] = -1, -2
    return groups
