"""The whole command `binding`, for a complex that is made by cutting DHFR's last strand from the rest of it."""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import openmm
from harness import Bench, Row, require_close
from openmm import app, unit
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import openmmdensity as od

_GPU_FRAMES, _CPU_FRAMES = 1500, 3
_CUT = 150  # The index of the residue that is taken out. The eight after it are the ligand.
_COULOMB = 138.935458


def _write_complex(bench: Bench, folder: Path, count: int) -> tuple[Any, Any, Any]:
    """Writes the structure, its System, and frames in which it tumbles. Returns its positions, charges and ligand."""
    import MDAnalysis as mda

    pdb = bench.structures.pdb("DHFR")
    kept = [atom for atom in pdb.topology.atoms() if atom.residue.name != "HOH" and atom.residue.index != _CUT]
    model = app.Modeller(pdb.topology, pdb.positions)
    model.delete([each for each in pdb.topology.residues() if each.name == "HOH" or each.index == _CUT])
    with open(folder / "complex.pdb", "w") as file:
        app.PDBFile.writeFile(model.topology, model.positions, file)

    solvated = bench.structures.system("DHFR")
    (whole,) = (each for each in solvated.getForces() if isinstance(each, openmm.NonbondedForce))
    system, force = openmm.System(), openmm.NonbondedForce()
    for atom in kept:
        system.addParticle(atom.element.mass)
        force.addParticle(*whole.getParticleParameters(atom.index))
    system.addForce(force)
    (folder / "system.xml").write_text(openmm.XmlSerializer.serialize(system))

    positions = np.array(model.positions.value_in_unit(unit.nanometer))
    atoms = mda.Universe.empty(len(kept), trajectory=True).atoms
    with warnings.catch_warnings(action="ignore"), mda.Writer(str(folder / "run.dcd"), len(kept)) as writer:
        for turn in Rotation.random(count, 0):
            atoms.positions = 10 * turn.apply(positions)
            writer.write(atoms)
    return positions, od.Electrostatics(None, system).charges, np.array([atom.residue.index > _CUT for atom in kept])


def run(bench: Bench) -> Iterator[Row]:
    """The row of this suite."""
    count = _GPU_FRAMES if bench.on_cuda else _CPU_FRAMES
    with tempfile.TemporaryDirectory() as folder:
        positions, charges, is_ligand = _write_complex(bench, Path(folder), count)
        inputs = "complex.pdb", "run.dcd", "--system", "system.xml", "--part", f"not index 0:{is_ligand.argmax() - 1}"
        options = "--platform", bench.platform, "-o", "binding.h5", "--summary", "residues.csv", "-q"
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "openmmdensity", "binding", *inputs, *options], cwd=folder, check=True)
        seconds = time.perf_counter() - start
        with od.load(f"{folder}/binding.h5") as file:
            series = file.series()
    coulomb = (
        _COULOMB * charges[is_ligand] @ (1 / cdist(positions[is_ligand], positions[~is_ligand])) @ charges[~is_ligand]
    )
    require_close("Coulomb's law", series["coulombKjMol"] / coulomb, 1, 1e-4)
    total = series["totalKjMol"]
    name = f"command binding, {count:,} frames of a complex of {len(positions):,} atoms, whole process"
    note = f"{total.mean():.1f} kJ/mol, with a standard deviation of {total.std():.1f} as it turns"
    yield Row(name, seconds, bench.gpu_target(120), note=note)
