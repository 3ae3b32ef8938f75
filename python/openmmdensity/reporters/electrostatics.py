"""A reporter of solvation energies, or of potentials and fields at sites."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from openmm import Context, OpenMMException, State

from .. import files
from ..core.inputs import Indices, InputError, Lengths, as_indices, as_integers, as_points
from ..electrostatics.dielectric import sum_by_group
from ..electrostatics.solver import Electrostatics
from ..files.kinds.electrostatics import describe_field, describe_solvation
from ..files.output import PathLike
from .base import FileReporter, Frame


class ElectrostaticsReporter(FileReporter):
    """Writes the potential and the field at sites to a field file, or without sites the energy to a solvation file.

    It computes on the simulation's own device, downloads no positions, and needs no Force in the System.

    Parameters
    ----------
    file
        A name ending in .h5.
    reportInterval
        The steps between frames.
    solver
        It has a charge for every particle of the System. It follows the System's periodicity.
    points, atoms, bonds
        At most one kind of sites, as for ``Electrostatics.field`` and ``Electrostatics.fieldAlongBonds``.
    groups, sources
        The charges that count at the sites, as there.
    perAtom
        Without sites: whether the energy's shares are those of atoms, and not of residues.
    append, overwrite
        Whether to continue an existing file of the same settings, or to replace it. Otherwise one is refused.

    Raises
    ------
    InputError
        For arguments that do not go together. Those that do not fit the System fail before the first step.
    """

    def __init__(
        self,
        file: PathLike,
        reportInterval: int,
        solver: Electrostatics,
        *,
        points: Lengths | None = None,
        atoms: ArrayLike | None = None,
        bonds: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sources: ArrayLike | None = None,
        perAtom: bool = False,
        append: bool = False,
        overwrite: bool = False,
    ) -> None:
        if not isinstance(solver, Electrostatics):
            raise InputError(f"solver must be an Electrostatics, got {type(solver).__name__}")
        sites = {
            "points": None if points is None else as_points(points),
            "atoms": as_indices("atoms", atoms),
            "bonds": None if bonds is None else as_integers("bonds", bonds, np.int32),
        }
        charges = {"groups": as_indices("groups", groups), "sources": as_indices("sources", sources)}
        self._sites: dict[str, Any] = {name: array.copy() for name, array in sites.items() if array is not None}
        self._charges: dict[str, Any] = {name: array.copy() for name, array in charges.items() if array is not None}
        if len(self._sites) > 1 or any(not array.size for array in self._sites.values()):
            raise InputError("give at most one of points, atoms and bonds, with at least one site")
        if (self._sites and perAtom) or (self._charges and not self._sites):
            raise InputError("groups and sources are only for sites, and perAtom only for the energy without them")
        super().__init__(
            file, reportInterval, "field" if self._sites else "solvation", append=append, overwrite=overwrite
        )
        self._solver, self._per_atom = solver, bool(perAtom)
        self._residues: Indices | None = None

    def _describe(self, atoms: files.Atoms) -> files.Description:
        settings = self._solver._settings(np.arange(len(atoms)))
        for sites in self._sites.values():
            return describe_field(settings, atoms, sites.reshape(len(sites), -1), self._charges)
        if not self._per_atom:
            self._residues = np.asarray(atoms.residueIndex, np.int32)[self._solver.solute]
        return describe_solvation(settings, atoms, self._per_atom)

    def _compute(self, context: Context, state: State) -> Frame:
        try:
            if self._sites:
                return self._solver._sample(context, None, 0, None, **self._sites, **self._charges)
            arrays = self._solver._solvate(context, 0, None)
        except OpenMMException as error:
            error.args = (f"at step {state.getStepCount()}, {error}",)
            raise
        shares = arrays["shares"] if self._residues is None else sum_by_group(arrays["shares"], self._residues)
        return {"energy": arrays["energy"], "shares": shares}
