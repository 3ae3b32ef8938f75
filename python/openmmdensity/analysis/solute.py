"""The solute of an analysis in implicit solvent: its atoms, radii, charges and reference positions."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import openmm
from numpy.typing import ArrayLike

from ..core.inputs import Floats, InputError, Length
from ..electrostatics.charges import read_charges
from ..electrostatics.dielectric import Dielectric
from ..electrostatics.solver import Electrostatics
from ..files.output import PathLike
from ..trajectory.radii import getRadii
from ..trajectory.readers.formats import extension_of, read_structure
from ..trajectory.readers.opening import open_text, reading
from ..trajectory.structure import column, name_atom
from ..trajectory.trajectory import Trajectory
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
    atoms: "mda.AtomGroup", file: PathLike | None, extra: Mapping[str, Length] | None, needs_radii: bool = True
) -> tuple[Floats, Floats | None]:
    """The radii of these atoms, and their charges if there are any: the structure's, or those of a PQR or XML file."""
    path = None if file is None else os.fspath(file)
    if path is not None and extension_of(path) == "xml":
        with reading(path), open_text(path) as text:
            system = openmm.XmlSerializer.deserialize(text.read())
        if not isinstance(system, openmm.System):
            raise InputError(f"{path} holds a {type(system).__name__}, not a System")
        rows = _rows(path, system.getNumParticles(), atoms)
        has_charges = any(isinstance(force, openmm.NonbondedForce) for force in system.getForces())
        radii = getRadii(system, extra)[rows] if needs_radii else np.zeros(len(atoms))
        return radii, read_charges(system, None).values[rows] if has_charges else None
    if path is not None:
        if extension_of(path) != "pqr":
            raise InputError(f"radii=... takes a .pqr file or an OpenMM System as .xml, got {path}")
        given = read_structure(path).make_universe().atoms
        atoms = _same_atoms(path, given[_rows(path, len(given), atoms)], atoms)
    try:
        radii = getRadii(atoms, extra) if needs_radii else np.zeros(len(atoms))
    except InputError as error:
        error.add_note("See extraRadii=..., select=... and radii=...")
        raise
    return radii, column(atoms, "charges", 0.0) if hasattr(atoms, "charges") else None


def read_charged(
    atoms: "mda.AtomGroup", file: PathLike | None, extra: Mapping[str, Length] | None, needs_radii: bool = True
) -> tuple[Floats, Floats]:
    """The same for an analysis that cannot do without charges."""
    radii, charges = read_parameters(atoms, file, extra, needs_radii)
    if charges is None or not charges.any():
        raise InputError(
            f"{file or 'the structure'} has no charges for these atoms; use a PQR, PSF, prmtop or TPR file as the "
            "structure, or give a PQR file or a serialized System with radii=..."
        )
    return radii, charges


def make_dielectric(radii: Floats, solute: ArrayLike | None, model: Mapping[str, Any]) -> Dielectric:
    """The Dielectric of these keywords, none of which may be without effect."""
    dielectric = Dielectric(radii, solute, **model)
    for name in {"sigma", "exponent", "probe"} & (model.keys() - dielectric._attributes().keys()):
        other = "gaussian" if dielectric.surface == "molecular" else "molecular"
        raise InputError(f"{name}=... has no effect on the {dielectric.surface} surface; see surface='{other}'")
    return dielectric


def make_solver(
    radii: Floats,
    charges: Floats,
    solute: ArrayLike | None,
    model: Mapping[str, Any] | None,
    solver: Mapping[str, Any] | None,
) -> Electrostatics:
    """The Electrostatics of an analysis, whose surface is by default the molecular one."""
    dielectric = make_dielectric(radii, solute, {"surface": "molecular", **(model or {})})
    return Electrostatics(dielectric, charges, **(solver or {}))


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
