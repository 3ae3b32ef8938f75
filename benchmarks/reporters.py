"""What the reporters add to each step of DHFR in water, with a frame at every step and at every hundredth.

One simulation runs with and without each reporter in turn. A time includes the wait for the last frame to be written.
"""

import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from harness import Bench, Row
from openmm import app
from simulation import start_simulation

import openmmdensity as od

_STEPS, _ROUNDS = 1000, 3
_SPARSE_INTERVAL = 100


def _time_steps(simulation: app.Simulation, reporters: list[Any], steps: int) -> float:
    simulation.reporters = reporters
    start = time.perf_counter()
    simulation.step(steps)
    for reporter in reporters:
        reporter.flush()
    simulation.context.getState()
    return (time.perf_counter() - start) / steps


def _compare(simulation: app.Simulation, name: str, reporters: list[Any], share: float | None, steps: int) -> Row:
    _time_steps(simulation, reporters, steps // 2)
    times = np.array([[_time_steps(simulation, each, steps) for each in ([], reporters)] for _ in range(_ROUNDS)])
    for reporter in reporters:
        reporter.close()
    step, longer = np.median(times, axis=0)
    return Row(f"DHFR step, {name}", longer - step, None if share is None else share * step, step=step)


def run(bench: Bench) -> Iterator[Row]:
    """Each reporter in both modes, and then all together."""
    if not bench.on_gpu:
        return
    dhfr, topology = bench.structures["DHFR"], bench.structures.pdb("DHFR").topology
    protein, oxygens = np.flatnonzero(~dhfr.is_water), np.flatnonzero(dhfr.is_water & dhfr.is_heavy)
    product, area = od.DensityForce(), od.DensityForce(od.Measure.surfaceArea(), periodic=False)
    pairs, everything = od.NeighborListForce(0.35, periodic=True), od.DensityForce()
    area.setRadii(dhfr.radii)
    for force, atoms in ((product, protein), (area, protein), (pairs, oxygens)):
        force.setParticles(atoms)
    simulation = start_simulation(bench, product, area, pairs, everything)
    residues = [atom.residue.index for atom in topology.atoms()]
    bond = [atom.index for atom in topology.atoms() if atom.residue.index == 30 and atom.name in ("C", "O")]
    coulomb, heavy = od.Electrostatics(None, simulation.system), protein[dhfr.is_heavy[protein]]
    #: Each job's class and arguments, and the share of a step that we aim for in the background.
    jobs: dict[str, tuple[Callable[..., Any], list[Any], dict[str, Any], float]] = {
        "distance product of the protein": (od.DensityReporter, [product], {}, 0.12),
        "its area": (od.DensityReporter, [area], {}, 0.25),
        "its contacts": (od.ContactReporter, [], {"particles": heavy}, 0.2),
        "RDF of the water": (od.RdfReporter, [], {"particles": oxygens}, 0.2),
        "field along a bond": (od.ElectrostaticsReporter, [coulomb], {"bonds": [bond], "groups": residues}, 0.2),
        "hydrogen bonds of everything": (od.HydrogenBondReporter, [], {}, 0.4),
        "neighbors of the water's oxygens": (od.NeighborListReporter, [pairs], {}, 0.4),
    }
    with tempfile.TemporaryDirectory() as folder:
        paths = (f"{folder}/{number}.h5" for number in itertools.count())
        for (job, (kind, arguments, options, share)), background in itertools.product(jobs.items(), (True, False)):
            reporter = kind(next(paths), 1, *arguments, background=background, **options)
            name = f"{job} at every step{', `background=True`' * background}"
            yield _compare(simulation, name, [reporter], share if background else None, _STEPS * (1 + background))
        for background in (False, True):
            suffix = f"every {_SPARSE_INTERVAL} steps{', `background=True`' * background}"
            reporters = [
                kind(next(paths), _SPARSE_INTERVAL, *arguments, background=background, **options)
                for kind, arguments, options, _ in jobs.values()
            ]
            yield _compare(simulation, f"all seven {suffix}", reporters, 0.05, 3 * _STEPS)
            reporter = od.DensityReporter(next(paths), _SPARSE_INTERVAL, everything, background=background)
            yield _compare(simulation, f"distance product of all atoms {suffix}", [reporter], 0.02, 3 * _STEPS)
