"""The solute of an analysis in implicit solvent: its atoms, radii, charges and reference positions."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import openmm

from .._inputs import Floats, InputError, Length, as_md_units
from ..files.output import PathLike
from ..radii import getRadii
from ..reading.formats import extension_of, read_structure
from ..reading.opening import open_text, reading
from ..reading.structure import column, name_atom
from ..trajectory import Trajectory
from .selection import AtomChoice, find_atoms, require_trajectory

if TYPE_CHECKING:
    import MDAnalysis as mda


def select_solute(trajectory: Trajectory, select: AtomChoice) -> "mda.AtomGroup":
    """The chosen atoms. "solute" is everything, less any water and the single ions that come with it."""
    everything = require_trajectory(trajectory).universe.atoms
    if not isinstance(select, str) or select != "solute":
        return everything[find_atoms(trajectory, "select", select)]
    if not trajectory.structure.is_water.any():
        return trajectory.select("all")
    atoms = trajectory.select("not water")
    atoms = atoms[np.bincount(everything.resindices)[atoms.resindices] > 1]
    if not atoms:
        raise InputError("the structure has only water and ions; choose the solute with select=...")
    return atoms


def read_parameters(
    atoms: "mda.AtomGroup", file: PathLike | None, extra: Mapping[str, Length] | None
) -> tuple[Floats, Floats | None]:
    """The radii of these atoms, and their charges if there are any: the structure's, or those of a PQR or XML file."""
    path = None if file is None else os.fspath(file)
    if path is not None and extension_of(path) == "xml":
        with reading(path), open_text(path) as text:
            system = openmm.XmlSerializer.deserialize(text.read())
        if not isinstance(system, openmm.System):
            raise InputError(f"{path} holds a {type(system).__name__}, not a System")
        rows = _rows(path, system.getNumParticles(), atoms)
        forces = [force for force in system.getForces() if isinstance(force, openmm.NonbondedForce)]
        charges = [as_md_units(forces[0].getParticleParameters(row)[0]) for row in rows] if forces else None
        return getRadii(system, extra)[rows], None if charges is None else np.array(charges)
    if path is not None:
        if extension_of(path) != "pqr":
            raise InputError(f"radii=... takes a .pqr file or an OpenMM System as .xml, got {path}")
        given = read_structure(path).make_universe().atoms
        atoms = _same_atoms(path, given[_rows(path, len(given), atoms)], atoms)
    try:
        radii = getRadii(atoms, extra)
    except InputError as error:
        error.add_note("See extraRadii=..., select=... and radii=...")
        raise
    return radii, column(atoms, "charges", 0.0) if hasattr(atoms, "charges") else None


def read_reference(
    trajectory: Trajectory, atoms: "mda.AtomGroup", select: AtomChoice, file: PathLike | None, fits: bool
) -> Floats:
    """These atoms' positions in the file; without one in the structure if frames are fitted, or in the first frame."""
    path = None if file is None else os.fspath(file)
    if path is None and fits and len(trajectory.paths) > 1 and trajectory.structureHasFrames:
        path = trajectory.paths[0]
    if path is None:
        return np.asarray(trajectory.read(atoms, trajectory.frames[:1]).positions[0])
    reference = Trajectory(path, stop=1, asStored=trajectory.asStored)
    given = reference.universe.atoms
    is_parallel = len(given) in (len(atoms), len(atoms.universe.atoms)) or not isinstance(select, str)
    chosen = given[_rows(path, len(given), atoms)] if is_parallel else select_solute(reference, select)
    return np.asarray(reference.read(_same_atoms(path, chosen, atoms), range(1)).positions[0])


def find_fitted(trajectory: Trajectory, atoms: "mda.AtomGroup", fit: "AtomChoice | bool") -> Any:
    """The places in the solute of the atoms to fit on: None for False, and all for True."""
    if isinstance(fit, bool):
        return np.arange(len(atoms)) if fit else None
    rows = np.flatnonzero(np.isin(atoms.indices, find_atoms(trajectory, "fit", fit)))
    if len(rows) < min(3, len(atoms)):
        raise InputError(f"fit=... matches {len(rows)} atoms of the solute, but a fit needs at least 3")
    return rows


def _rows(path: str, count: int, atoms: "mda.AtomGroup") -> Any:
    """Where these atoms are in a file that has either all the structure's atoms or just these."""
    if count not in (len(atoms), len(atoms.universe.atoms)):
        raise InputError(
            f"{path} has {count} atoms, but the structure has {len(atoms.universe.atoms)} and the solute {len(atoms)}"
        )
    return atoms.indices if count == len(atoms.universe.atoms) else np.arange(count)


def _same_atoms(path: str, given: "mda.AtomGroup", atoms: "mda.AtomGroup") -> "mda.AtomGroup":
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
