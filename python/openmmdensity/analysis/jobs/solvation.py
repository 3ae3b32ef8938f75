"""A solute's polar solvation energy in each frame, or that of a complex less its two parts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.analyzer import Analyzer
from ...core.inputs import InputError, Length
from ...electrostatics.dielectric import sum_by_group
from ...electrostatics.solver import Electrostatics
from ...files import Table
from ...files.kinds.electrostatics import SeriesFile, SolvationFile, describe_solvation
from ...files.output import PathLike
from ...trajectory.trajectory import Trajectory
from ..outputs import FRAMES, PLOT, SUMMARY, Exporter, Output
from ..runner import Runner
from ..selection import AtomChoice, Selection, find_atoms, identities
from ..solute import make_solver, read_charged, select_solute
from . import Batch, Job, Task

#: The format of an Output that lists every frame.
SERIES: dict[str, Exporter | None] = {".csv": SeriesFile._write_series}


class SolvingJob(Job):
    """A job that solves for each frame. A task is one frame, so a failure loses none of those before it."""

    def list_tasks(self, trajectory: Trajectory, frames: range) -> Iterator[Task]:
        """A task for each frame."""
        return (Task(range(frame, frame + 1), 0) for frame in frames)


class SolvationJob(SolvingJob):
    """The `solver` has the atoms `solute` in their order."""

    def __init__(
        self,
        trajectory: Trajectory,
        solute: NDArray[Any],
        solver: Electrostatics,
        per_atom: bool,
        part: NDArray[Any] | None,
    ) -> None:
        super().__init__(Selection(solute))
        self._solver, self._part = solver, None if part is None else np.flatnonzero(np.isin(solute, part))
        self._residues = None if per_atom else trajectory.structure.resindices[solute]
        self.description = describe_solvation(solver._settings(solute), identities(trajectory), per_atom, part)

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """The energy and its shares."""
        positions = batch.positions[:, batch.arguments["particles"]]
        found = self._solver._solvate(positions, batch.frames[0], analyzer, self._part)
        shares = found["shares"]
        arrays = {
            "energy": shares.sum(1),
            "shares": shares if self._residues is None else sum_by_group(shares, self._residues),
        }
        return arrays | ({} if self._part is None else {"energies": found["energies"]})


def analyze(
    self: Runner,
    trajectory: Trajectory,
    *,
    select: AtomChoice = "solute",
    part: "AtomChoice | None" = None,
    model: Mapping[str, Any] | None = None,
    solver: Mapping[str, Any] | None = None,
    radii: PathLike | None = None,
    extraRadii: Mapping[str, Length] | None = None,
    perAtom: bool = False,
    output: PathLike | None = None,
    summary: PathLike | None = None,
    plot: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> Table | None:
    """Finds a solute's polar solvation energy in each frame, and each residue's share of it.

    Parameters
    ----------
    trajectory
        The frames. They are not periodic.
    select
        The solute. "solute" is everything, less any water and the single ions that come with it.
    part
        Some atoms of the solute, such as a ligand. The result is then the energy of the whole, less that of this part
        alone and that of the rest alone, in the same conformation and on the same grid.
    model
        Keywords of ``Dielectric``, such as ``{"inside": 1}``. Here the surface is by default "molecular".
    solver
        Keywords of ``Electrostatics``, such as ``{"salt": 0.15}``.
    radii
        A PQR file, or an OpenMM System as .xml, with radii and charges for all atoms or for the solute's. By default
        the charges are the structure's, and the radii a PQR structure's own or else Bondi's.
    extraRadii
        Additions to Bondi's table, in nm, such as ``{"Fe": 0.2}``.
    perAtom
        Whether the shares are those of atoms, and not of residues.
    output
        A solvation file (.h5), or a table of each frame's energy (.csv).
    summary
        A file for the table that is returned (.csv).
    plot
        A picture of the energy over time, and of the mean shares (.png, .pdf, .svg, .jpg).
    overwrite, resume
        What to do about existing files; see the class.

    Returns
    -------
    Table
        The mean and standard deviation of each share, in kJ/mol, with the total in its note. It is None only if
        ``resume`` finds the work already finished.
    """
    solute = select_solute(trajectory, select)
    if trajectory.periodic:
        raise InputError("a solute in implicit solvent must be whole; leave out periodic=True")
    found_radii, charges = read_charged(solute, radii, extraRadii)
    chosen = None
    if part is not None:
        is_in_part = np.isin(solute.indices, find_atoms(trajectory, "part", part))
        if is_in_part.all() or not is_in_part.any():
            raise InputError(
                f"part=... matches {is_in_part.sum()} of the solute's {len(solute)} atoms, so there is one part"
            )
        chosen = solute.indices[is_in_part]
    outputs = [Output(output, FRAMES | SERIES), Output(summary, SUMMARY), Output(plot, PLOT)]
    job = SolvationJob(
        trajectory, solute.indices, make_solver(found_radii, charges, None, model, solver), perAtom, chosen
    )
    return self._run(trajectory, job, outputs, overwrite, resume, SolvationFile.summary, [radii])
