"""Atomic radii for the Gaussian density: from a PQR file, from Lennard-Jones parameters, or by element."""

import copy
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import openmm
from openmm import unit

from ..core.inputs import Floats, InputError, Length, as_length

if TYPE_CHECKING:
    from .residues import Integers
    from .structure import Structure

#: Van der Waals radii in nm (Bondi, 1964).
_BONDI = {
    "H": 0.120, "D": 0.120, "He": 0.140, "Li": 0.182, "C": 0.170, "N": 0.155, "O": 0.152, "F": 0.147, "Ne": 0.154,
    "Na": 0.227, "Mg": 0.173, "Si": 0.210, "P": 0.180, "S": 0.180, "Cl": 0.175, "Ar": 0.188, "K": 0.275, "Ni": 0.163,
    "Cu": 0.140, "Zn": 0.139, "Ga": 0.187, "As": 0.185, "Se": 0.190, "Br": 0.185, "Kr": 0.202, "Pd": 0.163,
    "Ag": 0.172, "Cd": 0.158, "In": 0.193, "Sn": 0.217, "Te": 0.206, "I": 0.198, "Xe": 0.216, "Pt": 0.175,
    "Au": 0.166, "Hg": 0.155, "Tl": 0.196, "Pb": 0.202, "U": 0.186,
}  # fmt: skip
#: Those of the main groups that it lacks (Mantina, Chamberlin, Valero, Cramer and Truhlar, J. Phys. Chem. A, 2009).
_MANTINA = {
    "Be": 0.153, "B": 0.192, "Al": 0.184, "Ca": 0.231, "Ge": 0.211, "Rb": 0.303, "Sr": 0.249, "Sb": 0.206, "Cs": 0.343,
    "Ba": 0.268,
}  # fmt: skip
#: Those of transition metals that it lacks (Batsanov, Inorganic Materials, 2001).
_BATSANOV = {
    "Sc": 0.230, "Ti": 0.215, "V": 0.205, "Cr": 0.205, "Mn": 0.205, "Fe": 0.205, "Co": 0.200, "Y": 0.240, "Zr": 0.230,
    "Nb": 0.215, "Mo": 0.210, "Ru": 0.205, "Rh": 0.200,
}  # fmt: skip

_SCANNED_DISTANCES = np.geomspace(0.01, 3, 60)
_BISECTIONS = 48


def getRadii(source: Any, extra: Mapping[str, Length] | None = None) -> Floats:
    """The radius of every atom, in nm.

    Parameters
    ----------
    source : Topology, Universe, AtomGroup, System or path
        - An OpenMM Topology gives each element's van der Waals radius, mostly Bondi's, and 0 for virtual sites.
        - MDAnalysis's atoms give the radii of their file if it has them, as a PQR does, and otherwise those.
        - An OpenMM System gives half the distance of the Lennard-Jones minimum, and 0 where epsilon is 0.
        - A path is that of a PQR file.
    extra : mapping, optional
        Adds to the table or overrides it, as in ``{"Gd": 0.24}``. A key may also be the name, or for want of a name
        the type, of an atom that has no element.

    Returns
    -------
    array of shape (atoms,)

    Raises
    ------
    InputError
        If an atom has no radius, or if ``extra`` is given for a source that has radii of its own.
    """
    if isinstance(source, openmm.System):
        _refuse_extra(extra)
        return _lennard_jones_radii(source)
    if isinstance(source, str | os.PathLike):
        return radii_of_structure(_read_pqr(os.fspath(source)), extra=extra)
    if hasattr(source, "select_atoms"):
        from .structure import Structure

        return radii_of_structure(Structure.from_universe(source.universe), source.atoms.indices, extra)
    from openmm import app

    if isinstance(source, app.Topology):
        from .elements import MASSLESS_NAME

        rows = ((atom.element.symbol if atom.element else "", atom.name, atom.index) for atom in source.atoms())
        return _by_element(((*row, bool(MASSLESS_NAME.fullmatch(row[1].upper()))) for row in rows), extra or {})
    raise InputError(f"radii need a Topology, a System, a PQR file or MDAnalysis's atoms, got {type(source).__name__}")


def radii_of_structure(
    structure: "Structure", atoms: "Integers | None" = None, extra: Mapping[str, Length] | None = None
) -> Floats:
    """`getRadii` for some atoms of a Trajectory's structure, by default all."""
    atoms = np.arange(len(structure)) if atoms is None else atoms
    if "radii" in structure.columns:
        _refuse_extra(extra)
        # In angstroms, and for MDAnalysis in single precision.
        return np.round(np.asarray(structure.columns["radii"][atoms], np.float64) / 10, 7)
    names = structure.column("names" if "names" in structure.columns else "types")
    columns = (structure.elements[atoms], names[atoms], atoms, structure.is_massless[atoms])
    return _by_element(zip(*(column.tolist() for column in columns), strict=True), extra or {})


def _refuse_extra(extra: Mapping[str, Length] | None) -> None:
    if extra:
        raise InputError("radii by element cannot be mixed with those of a PQR file or a System")


def _read_pqr(path: str) -> "Structure":
    from .readers import pqr
    from .readers.formats import format_of
    from .readers.opening import reading

    if not os.path.isfile(path):
        raise FileNotFoundError(f"the PQR file {path} does not exist")
    kind = format_of(path)
    if kind.name != "PQR" and kind.read_structure:
        raise InputError(f"cannot read {path} as a PQR file: its name says that it is a {kind.name} file")
    with reading(f"{path} as a PQR file"):
        return pqr.read_structure(path)


def _by_element(atoms: Iterable[tuple[str, str, int, bool]], extra: Mapping[str, Length]) -> Floats:
    """Looks up atoms given as (element, name, index, whether it is massless). The element is empty if it is unknown."""
    given = {key.capitalize(): as_length(f"the radius of {key}", value) for key, value in extra.items()}
    table = _BONDI | _MANTINA | _BATSANOV | given
    radii = []
    missing: dict[str, str] = {}
    for element, name, index, is_massless in atoms:
        key = element or name.capitalize()
        if key in (table if element else given):
            radii.append(table[key])
        elif not element and is_massless:
            radii.append(0.0)
        else:
            missing.setdefault(key, f"{f'the element {element}' if element else 'no element'} (atom {index}, {name})")
    if missing:
        raise InputError(
            f"the table of radii has none for atoms with {' or '.join(list(missing.values())[:8])}; "
            f"give {next(iter(missing)) or 'them'} a radius, leave those atoms out, or take radii from a PQR file"
        )
    return np.array(radii, np.float64)


def _lennard_jones_radii(system: openmm.System) -> Floats:
    radii = np.zeros(system.getNumParticles())
    forces = system.getForces()
    for force in (force for force in forces if isinstance(force, openmm.NonbondedForce)):
        for index in range(force.getNumParticles()):
            _, sigma, epsilon = force.getParticleParameters(index)
            if epsilon.value_in_unit(unit.kilojoule_per_mole) != 0:
                radii[index] = 2 ** (1 / 6) / 2 * sigma.value_in_unit(unit.nanometer)
    # CHARMM's force fields, and others with pair-specific terms, zero every epsilon and use a CustomNonbondedForce.
    for force in (force for force in forces if isinstance(force, openmm.CustomNonbondedForce)):
        without = np.flatnonzero(radii == 0)
        if without.size:
            parameters = [force.getParticleParameters(index) for index in without]
            kinds, kind_of = np.unique(np.array(parameters), axis=0, return_inverse=True)
            radii[without] = _well_distances(force, kinds)[kind_of] / 2
    if radii.size and not radii.any():
        raise InputError("the System has no Lennard-Jones parameters; take radii from its Topology or a PQR file")
    return radii


def _well_distances(force: openmm.CustomNonbondedForce, kinds: Floats) -> Floats:
    """Where two atoms of each kind stop repelling and start to attract, or 0. This holds for any way to write it."""
    context = _like_pairs(force, kinds)

    def push(distances: Any) -> Floats:
        positions = np.zeros((2 * len(kinds), 3))
        positions[1::2, 0] = distances
        context.setPositions(positions)
        return np.asarray(context.getState(forces=True).getForces(asNumpy=True)._value[1::2, 0])

    scan = np.array([push(distance) for distance in _SCANNED_DISTANCES])
    crosses = (scan[:-1] > 0) & (scan[1:] < 0)
    first = crosses.argmax(axis=0)
    low, high = _SCANNED_DISTANCES[first], _SCANNED_DISTANCES[first + 1]
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        repels = push(middle) > 0
        low, high = np.where(repels, middle, low), np.where(repels, high, middle)
    return np.where(crosses.any(axis=0), low, 0.0)


def _like_pairs(force: openmm.CustomNonbondedForce, kinds: Floats) -> openmm.Context:
    """A Context with the Force's expression, in which particles 2k and 2k + 1 are of kind k and see only each other."""
    pairs = openmm.CustomNonbondedForce(force.getEnergyFunction())
    for index in range(force.getNumPerParticleParameters()):
        pairs.addPerParticleParameter(force.getPerParticleParameterName(index))
    for index in range(force.getNumGlobalParameters()):
        pairs.addGlobalParameter(force.getGlobalParameterName(index), force.getGlobalParameterDefaultValue(index))
    for index in range(force.getNumTabulatedFunctions()):
        pairs.addTabulatedFunction(force.getTabulatedFunctionName(index), copy.copy(force.getTabulatedFunction(index)))
    for index in range(force.getNumComputedValues()):
        pairs.addComputedValue(*force.getComputedValueParameters(index))
    system = openmm.System()
    for parameters in kinds.tolist():
        pairs.addInteractionGroup([pairs.addParticle(parameters)], [pairs.addParticle(parameters)])
        system.addParticle(1)
        system.addParticle(1)
    system.addForce(pairs)
    return openmm.Context(system, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("Reference"))
