"""The potential and the field at sites in each frame, or the mean map of the potential."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from openmm import OpenMMException

from ...core.analyzer import Analyzer
from ...core.inputs import Floats, InputError, Length, Lengths, as_points
from ...electrostatics.maps import MAP_EXTENSIONS
from ...electrostatics.solver import Electrostatics
from ...files import Table
from ...files.kinds.electrostatics import FieldFile, describe_field
from ...files.output import PathLike
from ...files.publish import extension_of
from ...trajectory.trajectory import Trajectory
from ..outputs import FRAMES, PLOT, SUMMARY, Output
from ..runner import Runner
from ..selection import AtomChoice, Selection, find_atoms, find_groups, identities
from ..solute import find_fitted, make_solver, read_charged, read_reference, select_solute
from . import Batch, Job, Task
from .dielectric import MapJob, Placement, map_outputs, refuse
from .solvation import SERIES, SolvingJob


class FieldJob(SolvingJob):
    """`solver` has the atoms `selection.read`, and `sites` are as for `describe_field`. Only points are placed."""

    def __init__(
        self,
        trajectory: Trajectory,
        selection: Selection,
        solver: Electrostatics,
        sites: NDArray[Any],
        sources: NDArray[Any] | None,
        placement: Placement | None,
    ) -> None:
        super().__init__(selection)
        self._solver, self._placement = solver, placement
        groups = selection.per_atom.get("groups")
        self._request: dict[str, Any] = {
            "groups": None if groups is None else groups[selection.read],
            "sources": None if sources is None else selection.rows(sources),
        }
        if placement is not None:
            self._request["points"] = sites
        elif sites.shape[1] == 1:
            self._request["atoms"] = selection.rows(sites[:, 0])
        else:
            self._request["bonds"] = selection.rows(sites)
        others = {"groups": groups, "sources": sources} | ({} if placement is None else placement._asdict())
        self.description = describe_field(solver._settings(selection.read), identities(trajectory), sites, others)
        self.description.attributes["periodic"] = bool(trajectory.periodic)

    def list_tasks(self, trajectory: Trajectory, frames: range) -> Iterator[Task]:
        """Coulomb sums are quick, and go in batches."""
        if self._solver.dielectric is None and frames.step == 1:
            return Job.list_tasks(self, trajectory, frames)
        return super().list_tasks(trajectory, frames)

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """The potential, the field and, at bonds, its component along them."""
        positions = batch.positions if self._placement is None else self._placement.apply(batch.positions, batch.frames)
        try:
            return self._solver._sample(positions, batch.boxes, batch.frames[0], analyzer, **self._request)
        except OpenMMException as error:  # The solver counts only the atoms that were read.
            error.args = (re.sub(r"(?<=particle )\d+", lambda row: str(self.selection.read[int(row[0])]), str(error)),)
            raise


def analyze(
    self: Runner,
    trajectory: Trajectory,
    *,
    atoms: "AtomChoice | None" = None,
    bonds: "Sequence[Sequence[AtomChoice]] | None" = None,
    probes: Lengths | None = None,
    exclude: str | None = "residue",
    select: AtomChoice = "solute",
    sources: "AtomChoice | None" = None,
    explicit: bool = False,
    model: Mapping[str, Any] | None = None,
    solver: Mapping[str, Any] | None = None,
    radii: PathLike | None = None,
    extraRadii: Mapping[str, Length] | None = None,
    reference: PathLike | None = None,
    fit: "AtomChoice | bool" = True,
    output: PathLike | None = None,
    summary: PathLike | None = None,
    plot: PathLike | None = None,
    overwrite: bool = False,
    resume: bool = False,
) -> Table | None:
    """Finds the potential and the electric field at atoms, along bonds or at fixed sites; or the mean potential map.

    Parameters
    ----------
    trajectory
        The frames. Only with ``explicit`` may they be periodic, and then each charge counts at its nearest image.
    atoms
        Sites that follow these atoms.
    bonds
        Instead, pairs of choices, as in ``[("resid 7 and name C", "resid 7 and name O")]``. The two of a pair have
        equally many atoms, which are matched in order. The field along a bond is positive from the first to the second.
    probes
        Instead, sites of the reference, shape (Q, 3) in nm.
    exclude
        The charges that an atom or a bond leaves out: those of its "residue" or "segment", or for None only its own.
    select
        The solute. "solute" is everything, less any water and the single ions that come with it.
    sources
        The atoms whose charges count: by default the solute, or with ``explicit`` all atoms.
    explicit
        Whether to sum Coulomb's law in vacuum, for frames that have their solvent, in place of solving in a dielectric.
    model
        Keywords of ``Dielectric``, such as ``{"inside": 2}``. Here the surface is by default "molecular".
    solver
        Keywords of ``Electrostatics``, such as ``{"salt": 0.15}``. A map has the solver's spacing and padding.
    radii, extraRadii
        Where radii and charges come from, as for ``solvation``.
    reference, fit
        For probes and maps: what frames are fitted to, and on which atoms of the solute, as for ``dielectric``.
    output
        A field file (.h5), or a table with a row for each frame and site (.csv). Without any sites, the mean map of
        the potential in kJ/mol/e (.dx, .mrc, .ccp4).
    summary
        A file for the table that is returned (.csv).
    plot
        A picture of the field over time, or of slices through a map (.png, .pdf, .svg).
    overwrite, resume
        What to do about existing files; see the class.

    Returns
    -------
    Table
        The mean and standard deviation at each site, with fields in MV/cm. It is None for a map, and if ``resume``
        finds the work already finished.
    """
    is_map = output is not None and extension_of(output) in MAP_EXTENSIONS
    given = {"atoms=...": atoms is not None, "bonds=...": bonds is not None, "probes=...": probes is not None}
    if not is_map and sum(given.values()) != 1:
        raise InputError("give one of atoms=..., bonds=... and probes=..., or a map such as a .dx as the output")
    for_sites = given | {
        "summary=...": summary is not None,
        "sources=...": sources is not None,
        "explicit=True": explicit,
    }
    refuse(is_map, for_sites, "is not for a map; write a table, such as a .csv")
    placing = {"fit=...": not isinstance(fit, bool), "reference=...": reference is not None}
    refuse(probes is None and not is_map, placing, "is only for maps and probes")
    refuse(
        fit is False or bool(trajectory.periodic), placing, "has no effect on frames that are periodic or not fitted"
    )
    refuse(not explicit, {"periodic=True": bool(trajectory.periodic)}, "needs explicit=True, as a solute must be whole")
    refuse(
        explicit,
        dict.fromkeys([f"{name}=..." for name in (*(model or ()), *(solver or ()))], True),
        "needs a dielectric; leave out explicit=True",
    )

    solute = select_solute(trajectory, select)
    chosen = None if sources is None else find_atoms(trajectory, "sources", sources)
    charged = trajectory.universe.atoms[trajectory.indices() if chosen is None else chosen] if explicit else solute
    found_radii, charges = read_charged(charged, radii, extraRadii, needs_radii=not explicit)
    if explicit and not trajectory.periodic and trajectory.structure.is_water[charged.indices].any():
        warnings.warn(
            "the Coulomb sum takes the water where it is stored, which may leave a site near the edge of it; "
            "if the frames have a box, use periodic=True",
            stacklevel=2,
        )
    placement = None
    if probes is not None or is_map:
        fitted = find_fitted(trajectory, solute, False if trajectory.periodic else fit)
        placement = Placement(read_reference(trajectory, solute, select, reference, fitted is not None), fitted)
    if is_map:
        assert placement is not None and output is not None
        potential = make_solver(found_radii, charges, None, model, solver)
        extent: dict[str, Length] = {"spacing": potential.spacing or 0.05, "padding": potential.padding}
        maps = MapJob(trajectory, solute, potential, placement, extent, {})
        self._run(trajectory, maps, map_outputs(maps, output, plot), overwrite, resume, inputs=[radii, reference])
        return None

    sites = _find_sites(trajectory, atoms, bonds, probes)
    groups = None if probes is not None else find_groups(trajectory.structure, exclude)
    selection = Selection(charged.indices, solute.indices if probes is not None else sites.ravel(), groups)

    def for_those_read(rows: NDArray[Any], values: Floats) -> Floats:
        result = np.zeros((len(selection.read), *values.shape[1:]))
        result[rows] = values
        return result

    rows = selection.rows(charged.indices)
    if explicit:
        engine, chosen = Electrostatics(None, for_those_read(rows, charges)), None
    else:
        for index in np.setdiff1d([] if chosen is None else chosen, solute.indices)[:1]:
            raise InputError(
                f"sources=... has atom {index}, which is not in the solute; see select=... and explicit=True"
            )
        engine = make_solver(for_those_read(rows, found_radii), for_those_read(rows, charges), rows, model, solver)
    if placement is not None:
        own = selection.rows(solute.indices).astype(np.int32)
        placement = Placement(for_those_read(own, placement.reference), None if fitted is None else own[fitted])
    outputs = [Output(output, FRAMES | SERIES), Output(summary, SUMMARY), Output(plot, PLOT)]
    job = FieldJob(trajectory, selection, engine, sites, chosen, placement)
    return self._run(trajectory, job, outputs, overwrite, resume, FieldFile.summary, [radii, reference])


def _find_sites(
    trajectory: Trajectory,
    atoms: "AtomChoice | None",
    bonds: "Sequence[Sequence[AtomChoice]] | None",
    probes: Lengths | None,
) -> NDArray[Any]:
    """The one kind of sites that is given, as `describe_field` takes them."""
    if atoms is not None:
        return find_atoms(trajectory, "atoms", atoms)[:, None]
    rows = [] if probes is None else [as_points(probes)]
    for pair in bonds if bonds is not None else ():
        if isinstance(pair, str) or len(pair) != 2:
            raise InputError(f"each of bonds=... must be a pair of choices of atoms, got {pair!r}")
        first, second = (
            find_atoms(trajectory, "bonds", [end] if isinstance(end, int | np.integer) else end) for end in pair
        )
        if len(first) != len(second):
            raise InputError(
                f"the ends of a bond must have equally many atoms, but {pair[0]!r} has {len(first)} "
                f"and {pair[1]!r} has {len(second)}"
            )
        rows.append(np.column_stack([first, second]))
    if not sum(map(len, rows)):
        raise InputError("there are no sites in bonds=... or probes=...")
    return np.concatenate(rows)
