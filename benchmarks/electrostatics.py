"""Solvation energies and fields of the DHFR protein, from NumPy and as a whole command, beside APBS."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import Bench, Row, measure, require_close
from scipy.spatial.transform import Rotation

import openmmdensity as od

_SALT, _SPACING = 0.15, 0.05
_FASTER_THAN_APBS = 15
_COMMAND_FRAMES = 1500

# A single grid, with the smoothed molecular surface that APBS recommends, and no output but the energy.
_APBS_SETTINGS = """mg-manual dime {} {} {} grid 0.5 0.5 0.5 gcent mol 1 mol 1 lpbe bcfl mdh chgm spl2 srfm smol
    srad 1.4 sdens 10 swin 0.3 temp 298.15 calcenergy total calcforce no pdie 4"""
_APBS_INPUT = """read mol pqr protein.pqr end
elec name wet {settings} sdie 80 ion charge 1 conc {salt} radius 2 ion charge -1 conc {salt} radius 2 end
elec name dry {settings} sdie 4 end
print elecEnergy wet - dry end
quit
"""


def _write_pqr(folder: Path, positions: Any, solver: od.Electrostatics) -> None:
    """Each ten atoms make a residue."""
    numbers = np.arange(len(positions))
    rows = np.column_stack([numbers + 1, numbers // 10 + 1, positions * 10, solver.charges, solver.radii * 10])
    np.savetxt(folder / "protein.pqr", rows, "ATOM %6d C    UNK %5d    %8.3f %8.3f %8.3f %9.6f %6.3f")


def _find_shape(positions: Any, solver: od.Electrostatics) -> Any:
    """The solver's grid, as docs/poisson-boltzmann.md gives it."""
    reach = np.ptp(positions, axis=0) / 2 + solver.radii.max() + solver.padding
    return 4 * np.ceil((reach / _SPACING + 2.5) / 2).astype(int)


def _time_apbs(bench: Bench, positions: Any, solver: od.Electrostatics) -> tuple[float, str]:
    """One run, on the size of grid that is nearest to ours among those that APBS accepts."""
    shape = 32 * np.round(_find_shape(positions, solver) / 32).astype(int) + 1
    threads = {"OMP_NUM_THREADS": bench.analyzer.properties["Threads"]} if bench.platform == "CPU" else {}
    with tempfile.TemporaryDirectory() as folder:
        _write_pqr(Path(folder), positions, solver)
        Path(folder, "apbs.in").write_text(_APBS_INPUT.format(settings=_APBS_SETTINGS.format(*shape), salt=_SALT))
        start = time.perf_counter()
        done = subprocess.run(
            ["apbs", "apbs.in"], cwd=folder, env=os.environ | threads, capture_output=True, text=True, check=True
        )
        seconds = time.perf_counter() - start
    (energy,) = map(float, re.findall(r"Global net ELEC energy = (\S+)", done.stdout))
    require_close("APBS", solver.energy(positions) / energy, 1, 0.03)
    return seconds, f"APBS has {shape.prod():.3g} points and gives {energy:.0f}"


def _count_bytes(bench: Bench, positions: Any, solver: od.Electrostatics) -> float | None:
    """The memory that a first solve takes on a new Analyzer, if that can be known."""

    def read_use() -> float:
        if bench.platform == "CPU":
            return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        import cupy

        return -float(cupy.cuda.Device().mem_info[0])

    if not (bench.has_peer("cupy") if bench.on_cuda else bench.platform == "CPU" and sys.platform == "linux"):
        return None
    analyzer = od.Analyzer(bench.platform, bench.properties)
    ion = od.Dielectric([0.2], surface="molecular", analyzer=analyzer)
    od.Electrostatics(ion, [1], padding=0.1).energy([[0, 0, 0]])  # This loads the kernels.
    fresh = od.Electrostatics(solver.dielectric, solver.charges, _SALT, analyzer=analyzer)
    before = read_use()
    fresh.energy(positions)
    return read_use() - before


def _time_command(bench: Bench, frames: Any, solver: od.Electrostatics) -> Row:
    import MDAnalysis as mda

    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        _write_pqr(Path(folder), frames[0], solver)
        atoms = mda.Universe.empty(frames.shape[1], trajectory=True).atoms
        with mda.Writer(f"{folder}/run.dcd", len(atoms)) as writer:
            for index in range(_COMMAND_FRAMES):
                atoms.positions = frames[index % len(frames)] * 10
                writer.write(atoms)
        options = "--salt", str(_SALT), "--platform", bench.platform, "-o", "energy.h5", "-q"
        start = time.perf_counter()
        command = sys.executable, "-m", "openmmdensity", "solvation", "protein.pqr", "run.dcd", *options
        subprocess.run(command, cwd=folder, check=True)
        seconds = time.perf_counter() - start
        with od.load(f"{folder}/energy.h5") as file:
            require_close("the command", file.energy[: len(frames)] / solver.energy(frames), 1, 1e-3)
    return Row(f"command solvation, {_COMMAND_FRAMES:,} frames of it, whole process", seconds, bench.gpu_target(30))


def run(bench: Bench) -> Iterator[Row]:
    """The rows of this suite. Times are for each frame of a stack, in which the protein tumbles on a GPU."""
    dhfr = bench.structures["DHFR"]
    charges = od.Electrostatics(None, bench.structures.system("DHFR")).charges
    protein = ~dhfr.is_water
    positions = dhfr.positions[protein]
    turned = [turn.apply(positions) for turn in Rotation.random(20, 0)]
    frames = np.array(turned if bench.on_gpu else [positions])
    molecular, gaussian = (
        od.Electrostatics(
            od.Dielectric(dhfr.radii[protein], None, surface, analyzer=bench.analyzer), charges[protein], _SALT
        )
        for surface in ("molecular", "gaussian")
    )

    count = np.mean([_find_shape(frame, molecular).prod() for frame in frames])
    notes = [f"{count:.3g} points", f"{molecular.energy(positions):.0f} kJ/mol"]
    if (used := _count_bytes(bench, positions, molecular)) is not None:
        notes.append(f"{used / _find_shape(positions, molecular).prod():.0f} bytes for each point")
    name = f"solvation energy of the DHFR protein, {_SPACING} nm, molecular surface, salt"
    row = Row(name, measure(lambda: molecular.energy(frames)) / len(frames), bench.gpu_target(15e-3))
    if bench.has_peer() and shutil.which("apbs"):
        row.peers["APBS"], note = _time_apbs(bench, positions, molecular)
        row.target = row.target or row.peers["APBS"] / _FASTER_THAN_APBS
        notes.append(note)
    row.note = "; ".join(notes)
    yield row

    bond = [[1000, 1001]]
    for name, solver in (
        ("molecular surface", molecular),
        ("Gaussian dielectric, on the finer grid that it needs", gaussian),
    ):
        seconds = measure(lambda solver=solver: solver.fieldAlongBonds(frames, bond))  # type: ignore[misc]
        yield Row(f"field along one of its bonds, {name}", seconds / len(frames))
    grid = od.Grid.around(positions, _SPACING, 1.0)
    note = f"{np.prod(grid.shape):.3g} points"
    yield Row("map of its potential", measure(lambda: molecular.onGrid(positions, grid)), note=note)

    explicit, stack = od.Electrostatics(None, charges, analyzer=bench.analyzer), np.float32([dhfr.positions] * 100)
    seconds = measure(lambda: explicit.fieldAlongBonds(stack, bond, box=dhfr.box))
    yield Row("field along that bond from all of DHFR in water, Coulomb sum", seconds / len(stack))
    if bench.on_cuda:
        yield _time_command(bench, frames, molecular)
