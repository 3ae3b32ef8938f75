"""What the dielectric command needs to know about the solute: its atoms, radii, charges and reference positions."""

import argparse
from typing import Any

import MDAnalysis as mda
import numpy as np
import openmm
from MDAnalysis.lib.util import openany

from .._inputs import Floats, InputError, as_md_units
from ..radii import getRadii
from ..reading.structure import column, file_format, name_atom, open_structure, reading
from ..trajectory import Trajectory


def select_solute(trajectory: Trajectory, selection: str) -> mda.AtomGroup:
    """The atoms of a selection. "solute" is everything, less any water and the single ions that come with it."""
    if selection != "solute":
        return trajectory.select(selection)
    everything = trajectory.universe.atoms
    if not hasattr(everything, "resnames") or not everything.select_atoms("water"):
        return trajectory.select("all")
    atoms = trajectory.select("not water")
    atoms = atoms[np.bincount(everything.resindices)[atoms.resindices] > 1]
    if not atoms:
        raise InputError("the structure has only water and ions; choose the solute with --select")
    return atoms


def read_parameters(args: argparse.Namespace, atoms: mda.AtomGroup) -> tuple[Floats, Floats | None]:
    """The radii of these atoms, and their charges if the files have any."""
    extra = dict(args.radius)
    if args.radii is not None and file_format(args.radii) == "XML":
        with reading(args.radii), openany(args.radii) as file:
            system = openmm.XmlSerializer.deserialize(file.read())
        if not isinstance(system, openmm.System):
            raise InputError(f"{args.radii} holds a {type(system).__name__}, not a System")
        rows = _rows(args.radii, system.getNumParticles(), atoms)
        forces = [force for force in system.getForces() if isinstance(force, openmm.NonbondedForce)]
        charges = [as_md_units(forces[0].getParticleParameters(row)[0]) for row in rows] if forces else None
        return getRadii(system, extra)[rows], None if charges is None else np.array(charges)
    if args.radii is not None:
        if file_format(args.radii) != "PQR":
            raise InputError(f"--radii takes a .pqr file or an OpenMM System as .xml, got {args.radii}")
        given = open_structure(args.radii).atoms
        atoms = _same_atoms(args.radii, given[_rows(args.radii, len(given), atoms)], atoms)
    try:
        radii = getRadii(atoms, extra)
    except InputError as error:
        error.add_note("See --radius, --select and --radii")
        raise
    return radii, column(atoms, "charges", 0.0) if hasattr(atoms, "charges") else None


def read_reference(args: argparse.Namespace, trajectory: Trajectory, atoms: mda.AtomGroup) -> Floats:
    """The positions of these atoms in --reference, or else in the structure, or else in the first chosen frame."""
    fits = not (args.no_fit or args.periodic)
    path = args.reference
    if path is None and fits and args.trajectories and hasattr(open_structure(args.structure), "trajectory"):
        path = args.structure
    if path is None:
        return np.asarray(trajectory.read(atoms, trajectory.frames[:1]).positions[0])
    reference = Trajectory(path, asStored=args.as_stored)
    given = reference.universe.atoms
    is_parallel = len(given) in (len(atoms), len(atoms.universe.atoms))
    chosen = given[_rows(path, len(given), atoms)] if is_parallel else select_solute(reference, args.select)
    return np.asarray(reference.read(_same_atoms(path, chosen, atoms), range(1)).positions[0])


def _rows(path: str, count: int, atoms: mda.AtomGroup) -> Any:
    """Where these atoms are in a file that has either all the structure's atoms or just these."""
    if count not in (len(atoms), len(atoms.universe.atoms)):
        raise InputError(
            f"{path} has {count} atoms, but the structure has {len(atoms.universe.atoms)} and the solute {len(atoms)}"
        )
    return atoms.indices if count == len(atoms.universe.atoms) else np.arange(count)


def _same_atoms(path: str, given: mda.AtomGroup, atoms: mda.AtomGroup) -> mda.AtomGroup:
    """Another file's atoms, which must be the solute's in the same order. Programs differ in all but first letters."""
    if len(given) != len(atoms):
        raise InputError(f"the solute has {len(given)} atoms in {path}, but {len(atoms)} in the structure")
    theirs, ours = (np.char.lstrip(column(each, "names"), "0123456789").astype("U1") for each in (given, atoms))
    for at in np.flatnonzero((theirs != ours) & (theirs != "") & (ours != ""))[:1]:
        raise InputError(
            f"{path} has its atoms in another order: its {name_atom(given.universe, given.indices[at])} stands where "
            f"the structure has {name_atom(atoms.universe, atoms.indices[at])}"
        )
    return given
