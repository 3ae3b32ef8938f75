"""Atomic radii for the Gaussian density: from a PQR file, from Lennard-Jones parameters, or by element."""

import copy
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import openmm
from openmm import app, unit

from ._inputs import Floats, InputError, Length, as_length

#: Van der Waals radii in nm (Bondi, 1964). The table lacks calcium, iron and most other transition metals.
BONDI_RADII = {
    "H": 0.120, "D": 0.120, "He": 0.140, "Li": 0.182, "C": 0.170, "N": 0.155, "O": 0.152, "F": 0.147, "Ne": 0.154,
    "Na": 0.227, "Mg": 0.173, "Si": 0.210, "P": 0.180, "S": 0.180, "Cl": 0.175, "Ar": 0.188, "K": 0.275, "Ni": 0.163,
    "Cu": 0.140, "Zn": 0.139, "Ga": 0.187, "As": 0.185, "Se": 0.190, "Br": 0.185, "Kr": 0.202, "Pd": 0.163,
    "Ag": 0.172, "Cd": 0.158, "In": 0.193, "Sn": 0.217, "Te": 0.206, "I": 0.198, "Xe": 0.216, "Pt": 0.175,
    "Au": 0.166, "Hg": 0.155, "Tl": 0.196, "Pb": 0.202, "U": 0.186,
}  # fmt: skip

# The names that common force fields give to virtual sites, lone pairs and Drude particles.
_MASSLESS_NAME = re.compile(r"MW\d?|M\d?|OM|EP.*|LP.*|DUM|M[CN][A-Z]?\d|D[CNOSP].*")
# Within a molecule CA, CD, NA or HG is carbon, nitrogen or hydrogen. These are the exceptions.
_TWO_LETTER_NAME = re.compile(r"(BR|CL|CU|FE|MG|MN|MO|NI|SE|SI|ZN)\d*")
_CHARMM_IONS = {"SOD": "Na", "POT": "K", "CLA": "Cl", "CAL": "Ca", "LIT": "Li", "CES": "Cs", "RUB": "Rb"}
_CHARMM_IONS |= {"BAR": "Ba", "IOD": "I", "OW": "O", "OH": "O"}  # The last two are water without its hydrogens.

_SCANNED_DISTANCES = np.geomspace(0.01, 3, 60)
_BISECTIONS = 48


def getRadii(source: Any, extra: Mapping[str, Length] | None = None) -> Floats:
    """The radius in nm of every atom of ``source``, which is one of these:

    - an OpenMM Topology: Bondi's radius for each element, and 0 for virtual sites;
    - an MDAnalysis Universe or AtomGroup: the radii of its file if it has them, as a PQR does, and otherwise Bondi's;
    - an OpenMM System: half the distance of the Lennard-Jones minimum, and 0 where epsilon is 0;
    - the name of a PQR file.

    ``extra`` adds to Bondi's table or overrides it, as in ``{"Fe": 0.2}``. A key may also be the name of an atom that
    has no element.
    """
    if isinstance(source, str | os.PathLike):
        source = _read_pqr(source)
    if isinstance(source, app.Topology):
        return _by_element(((_topology_element(atom), atom.name, atom.index) for atom in source.atoms()), extra or {})
    atoms = getattr(source, "atoms", None)
    if hasattr(atoms, "names") and not hasattr(atoms, "radii"):
        return _by_element(zip(_group_elements(atoms), source.atoms.names, source.atoms.ix, strict=True), extra or {})
    if extra:
        raise InputError("radii by element cannot be mixed with those of a PQR file or a System")
    if isinstance(source, openmm.System):
        return _lennard_jones_radii(source)
    if hasattr(atoms, "radii"):
        # MDAnalysis parses the file's decimals as float32, in angstroms.
        return np.round(np.asarray(source.atoms.radii, np.float64) / 10, 7)
    raise InputError(
        f"radii need a Topology, a System, a PQR file or MDAnalysis atoms with names, got {type(source).__name__}"
    )


def _read_pqr(path: str | os.PathLike[str]) -> Any:
    import MDAnalysis

    if not os.path.isfile(path):
        raise FileNotFoundError(f"the PQR file {path} does not exist")
    try:
        return MDAnalysis.Universe(os.fspath(path), topology_format="PQR", format="PQR", to_guess=())
    except (ValueError, IndexError, EOFError) as error:
        raise InputError(f"cannot read {path} as a PQR file: {error}") from error


def _by_element(atoms: Iterable[tuple[str, str, int]], extra: Mapping[str, Length]) -> Floats:
    """Looks up atoms given as (element, name, index). The element is empty if it is not known."""
    table = BONDI_RADII | {key.capitalize(): as_length(f"the radius of {key}", value) for key, value in extra.items()}
    radii = []
    missing: dict[str, str] = {}
    for element, name, index in atoms:
        key = element or name.capitalize()
        if key in table and (element or key not in BONDI_RADII):
            radii.append(table[key])
        elif not element and _MASSLESS_NAME.fullmatch(name.upper()):
            radii.append(0.0)
        else:
            missing.setdefault(key, f"{f'the element {element}' if element else 'no element'} (atom {index}, {name})")
    if missing:
        raise InputError(
            f"Bondi's table has no radius for atoms with {' or '.join(list(missing.values())[:8])}; "
            f"give {next(iter(missing))} a radius, leave those atoms out, or take radii from a PQR file"
        )
    return np.array(radii, np.float64)


def _topology_element(atom: app.Atom) -> str:
    return atom.element.symbol if atom.element else ""


def _group_elements(atoms: Any) -> list[str]:
    """The file's elements, and where it has none, those that the names stand for."""
    stated = atoms.elements if hasattr(atoms, "elements") else [""] * len(atoms)
    is_alone = np.bincount(atoms.universe.atoms.resindices)[atoms.resindices] == 1
    return [
        element.capitalize() or _element_from_name(name.upper(), resname.upper(), alone)
        for element, name, resname, alone in zip(
            stated, atoms.names, getattr(atoms, "resnames", [""] * len(atoms)), is_alone, strict=True
        )
    ]


def _element_from_name(name: str, residue_name: str, is_alone: bool) -> str:
    letters = re.search("[A-Z]+", name)
    if letters is None or _MASSLESS_NAME.fullmatch(name):
        return ""
    # CA alone in a residue named ALA is part of a trace of alpha carbons.
    if is_alone and (letters[0] != "CA" or re.fullmatch(r"CAL?[\d+]*", residue_name)):
        return _CHARMM_IONS.get(letters[0], letters[0].capitalize())
    return letters[0].capitalize() if _TWO_LETTER_NAME.fullmatch(name) else letters[0][0]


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
