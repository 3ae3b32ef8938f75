"""DHFR and ApoA1 in water, from the benchmarks that come with conda-forge's OpenMM, and synthetic liquids."""

import functools
import lzma
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import app, unit

import openmmdensity as od

#: Atoms in a cubic nanometre of water.
WATER_DENSITY = 100
_SOURCES = {
    "DHFR": ("5dfr_solv-cube_equil.pdb", ["amber99sb.xml", "tip3p.xml"]),
    "ApoA1": ("apoa1.pdb", ["amber14/protein.ff14SB.xml", "amber14/lipid17.xml", "amber14/tip3p.xml"]),
}


@dataclass
class Structure:
    """Positions and the box in nm, and a fact about each atom."""

    positions: NDArray[np.float64]
    box: NDArray[np.float64]
    radii: NDArray[np.float64]
    is_water: NDArray[np.bool_]
    is_heavy: NDArray[np.bool_]


class Structures:
    """Reads the structures from `folder`, and keeps what takes long to make of them in `cache`."""

    def __init__(self, folder: Path, cache: Path) -> None:
        self._folder, self._cache = folder, cache
        cache.mkdir(parents=True, exist_ok=True)
        self.pdb = functools.cache(self._read)

    def path(self, name: str) -> Path:
        """A structure's PDB file."""
        path = self._folder / _SOURCES[name][0]
        if not path.exists():
            raise SystemExit(f"{path} is missing; install conda-forge's openmm, and name its folder with --structures")
        return path

    def _read(self, name: str) -> app.PDBFile:
        return app.PDBFile(str(self.path(name)))

    def __getitem__(self, name: str) -> Structure:
        path = self._cache / f"{name}.npz"
        if not path.exists():
            pdb = self.pdb(name)
            atoms = list(pdb.topology.atoms())
            np.savez_compressed(
                path,
                positions=pdb.getPositions(asNumpy=True).value_in_unit(unit.nanometer),
                box=pdb.topology.getPeriodicBoxVectors().value_in_unit(unit.nanometer),
                radii=od.getRadii(pdb.topology),
                is_water=[atom.residue.name == "HOH" for atom in atoms],
                is_heavy=[atom.element != app.element.hydrogen for atom in atoms],
            )
        with np.load(path) as arrays:
            return Structure(**arrays)

    def system(self, name: str) -> openmm.System:
        """A new System, as in OpenMM's own benchmark: PME at 0.9 nm, for steps of 4 fs."""
        path = self._cache / f"{name}.xml.xz"
        if not path.exists():
            system = app.ForceField(*_SOURCES[name][1]).createSystem(
                self.pdb(name).topology, app.PME, 0.9, app.HBonds, hydrogenMass=1.5 * unit.amu
            )
            path.write_bytes(lzma.compress(openmm.XmlSerializer.serialize(system).encode(), preset=1))
        return openmm.XmlSerializer.deserialize(lzma.decompress(path.read_bytes()).decode())


def make_integrator() -> openmm.Integrator:
    """Langevin dynamics at 300 K in steps of 4 fs."""
    integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.004)
    integrator.setConstraintTolerance(1e-5)
    return integrator


def replicate(structure: Structure) -> tuple[Any, Any]:
    """The positions and the box of 2 x 2 x 2 copies."""
    shifts = np.indices((2, 2, 2)).reshape(3, -1).T @ structure.box
    return (shifts[:, None] + structure.positions).reshape(-1, 3), 2 * structure.box


def make_gas(count: int, shape: tuple[float, ...] = (1, 1, 1), density: float = WATER_DENSITY) -> tuple[Any, Any]:
    """Uniformly random float32 positions, in no order, and their box, whose edges are in proportion to `shape`."""
    edges = np.multiply(shape, (count / density / np.prod(shape)) ** (1 / len(shape)))
    positions = np.random.default_rng(0).random((count, len(shape)), np.float32) * edges.astype(np.float32)
    return positions, np.diag(edges)
