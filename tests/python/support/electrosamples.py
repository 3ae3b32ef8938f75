"""Proteins with charges, and closed forms, for the tests of Electrostatics."""

import functools
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openmm
import pytest
from openmm import app, unit
from scipy import constants

import openmmdensity as od

COULOMB = constants.e**2 * constants.N_A / (4 * np.pi * constants.epsilon_0) * 1e6  # kJ nm / (mol e^2)
ION_RADIUS = 0.2

needs_apbs = pytest.mark.skipif(shutil.which("apbs") is None, reason="apbs is not on the PATH; conda-forge has it")


class Solute(NamedTuple):
    positions: np.ndarray
    charges: np.ndarray
    radii: np.ndarray
    residues: np.ndarray
    topology: app.Topology
    system: openmm.System


@functools.cache
def villin():
    """The headpiece without its water, with Amber's charges and Bondi's radii."""
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    model = app.Modeller(pdb.topology, pdb.positions)
    model.delete([residue for residue in pdb.topology.residues() if residue.name in ("HOH", "Cl")])
    system = app.ForceField("amber14/protein.ff14SB.xml").createSystem(model.topology, constraints=app.HBonds)
    nonbonded = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    count = system.getNumParticles()
    return Solute(
        np.array(model.positions.value_in_unit(unit.nanometer)),
        np.array([nonbonded.getParticleParameters(index)[0]._value for index in range(count)]),
        od.getRadii(model.topology),
        np.array([atom.residue.index for atom in model.topology.atoms()]),
        model.topology,
        system,
    )


def peptide(residues=3):
    """The positions, charges, radii and residue numbers of villin's first residues."""
    return tuple(array[villin().residues < residues] for array in villin()[:4])


def read_apbs_example(name):
    """The positions, charges and radii of a PQR file that is installed with APBS."""
    text = (Path(shutil.which("apbs")).resolve().parents[1] / "share/apbs/examples" / name).read_text()
    rows = np.array([line.split()[-5:] for line in text.splitlines() if line.startswith("ATOM")], float)
    return rows[:, :3] / 10, rows[:, 3], rows[:, 4] / 10


def inverse_debye_length(salt, outside=80, temperature=298.15):
    """In 1/nm."""
    ions = 2 * salt * 1e3 * constants.N_A
    return np.sqrt(ions * constants.e**2 / (constants.epsilon_0 * outside * constants.k * temperature)) * 1e-9


def coulomb(sites, positions, charges):
    """The potential and the field in vacuum."""
    d = np.asarray(sites)[:, None] - positions
    r = np.linalg.norm(d, axis=-1)
    return COULOMB * (charges / r).sum(1), COULOMB * ((charges / r**3)[..., None] * d).sum(1)


def kirkwood_reaction(sites, positions, charges, radius, inside=4, outside=80):
    """The reaction potential within a sphere about the origin, by Kirkwood's series."""
    lengths = np.outer(np.linalg.norm(sites, axis=1), np.linalg.norm(positions, axis=1))
    cosines = sites @ positions.T / np.maximum(lengths, 1e-30)
    n = np.arange(60)[:, None, None]
    factors = (n + 1) * (inside - outside) / (inside * ((n + 1) * outside + n * inside)) / radius ** (2 * n + 1)
    return COULOMB * np.polynomial.legendre.legval(cosines, factors * lengths**n, tensor=False) @ charges
