"""The hydrogen bonds of each frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.analyzer import Analyzer
from ...core.inputs import Frames, Indices, InputError, Length
from ...core.pairoptions import Angle, HydrogenBondOptions, as_bond_options, as_donors
from ...files import FrameFile, Table
from ...files.kinds.hbonds import describe_hydrogen_bonds
from ...files.output import PathLike
from ...trajectory.donors import Chemistry
from ...trajectory.trajectory import Trajectory
from ..outputs import FRAMES, PLOT, SERIES, SUMMARY, Output
from ..periodicity import get_first_frame
from ..runner import Runner
from ..selection import AtomChoice, Selection, check_atoms, find_atoms, follow_atoms, identities
from . import Batch, Job


class HydrogenBondJob(Job):
    """Each frame's bonds among the `chosen` atoms, or if `between` from its particles to its sources and back.

    The options count the atoms of the whole structure, and have no groups.
    """

    def __init__(self, trajectory: Trajectory, chosen: Selection, between: bool, options: HydrogenBondOptions) -> None:
        self._between, self._size = between, len(trajectory.structure)
        if not chosen.followed:
            options = self._restrict(options, chosen.particles, chosen.sources)
        selection = chosen if chosen.followed else Selection(np.unique(options.donors), options.acceptors)
        super().__init__(selection)
        self._options = options._replace(
            donors=selection.rows(options.donors).astype(np.int32),
            acceptors=selection.rows(options.acceptors).astype(np.int32),
            groups=None if options.groups is None else options.groups[selection.read],
        )
        self.description = describe_hydrogen_bonds(options, bool(trajectory.periodic), identities(trajectory))
        self.description.attributes |= selection.followed_attributes()

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """The bonds, by the structure's indices."""
        options = self._options
        if self.selection.followed:  # All atoms are then read, and so have their own indices.
            options = self._restrict(options, batch.arguments["particles"], batch.arguments["sources"])
            if not len(options.donors) or not len(options.acceptors):
                return {"bonds": [np.empty((0, 3), np.int32)]}
        arrays = analyzer._native.hydrogenBonds(Frames(batch.positions, batch.boxes).native(), options)
        bonds = self.selection.read.astype(np.int32)[arrays["bonds"]]
        return {"bonds": np.split(bonds, arrays["frameOffsets"][1:-1])}

    def _restrict(
        self, options: HydrogenBondOptions, first: NDArray[Any], second: NDArray[Any] | None
    ) -> HydrogenBondOptions:
        """Keeps the atoms of two sides. Each side is a group, but an atom of both may bond to any other."""
        sides = np.zeros(self._size, np.int32)
        sides[first] += 1
        sides[first if second is None else second] += 2
        return options._replace(
            donors=options.donors[sides[options.donors[:, 0]] > 0],
            acceptors=options.acceptors[sides[options.acceptors] > 0],
            groups=np.where(sides < 3, -1 - sides, np.arange(self._size, dtype=np.int32)) if self._between else None,
        )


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
    follow: bool | None = None,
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
    follow
        Whether ``select`` and ``sources``, if they depend on positions, are evaluated anew in each frame.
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
    chosen = follow_atoms(trajectory, select, sources, None, follow)
    atoms = chosen.read
    chemistry = Chemistry.of_structure(trajectory.structure, lambda: get_first_frame(trajectory))
    donating = _find_donors(trajectory, chemistry, atoms, donors)
    accepting = (
        chemistry.find_polar(atoms) if acceptors is None else _find_among(trajectory, "acceptors", acceptors, atoms)
    )
    job = HydrogenBondJob(trajectory, chosen, sources is not None, as_bond_options(donating, accepting, cutoff, angle))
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
