"""Awkward inputs, from NumPy to NumPy through the Analyzer, and the time to the first result."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import numpy as np
from harness import Bench, Row, measure
from lists import renew
from measures import COORDINATION
from structures import make_gas

_FIRST_RESULT = "import numpy, openmmdensity as od; od.Analyzer({!r}).density(numpy.arange(7500.).reshape(-1, 3))"


def _time_first_result(bench: Bench) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"OPENMM_CACHE_DIR": folder, "CUDA_CACHE_PATH": folder}
        for name in ("first process", "later processes") if bench.on_gpu else ("whole process",):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", _FIRST_RESULT.format(bench.platform)], env=environment, check=True)
            yield Row(f"Start to first result, {name}", time.perf_counter() - start)


def run(bench: Bench) -> Iterator[Row]:
    """Each shape stands beside a plain one of the same size."""
    density, neighbors = bench.analyzer.density, bench.analyzer.neighbors
    dhfr = bench.structures["DHFR"]
    solution, protein = dhfr.positions, dhfr.positions[~dhfr.is_water]
    million, million_box = make_gas(1_000_000)
    few = {"particles": np.arange(10, dtype=np.int32), "sources": np.arange(len(million), dtype=np.int32)}
    cube, cube_box = make_gas(100_000)
    slab, slab_box = make_gas(100_000, (20, 20, 1))
    slab_box[2] = 0
    proteins, cubes, slabs = (renew(bench, each) for each in (protein, cube, slab))
    jobs = {
        "Distance product, DHFR": lambda: density(solution),
        "Distance product, the DHFR protein in vacuum": lambda: density(protein),
        "Distance product, 10 particles and 1,000,000 sources": lambda: density(million, **few),
        "Coordination, 10 particles and 1,000,000 sources": lambda: density(
            million, COORDINATION, box=million_box, **few
        ),
        "Neighbor list, the DHFR protein in vacuum": lambda: neighbors(next(proteins), 0.5),
        "Neighbor list, 100,000 points in a cube": lambda: neighbors(next(cubes), 0.5, box=cube_box),
        "Neighbor list, 100,000 points in a slab": lambda: neighbors(
            next(slabs), 0.5, box=slab_box, periodic=[1, 1, 0]
        ),
        "Neighbor list, that cube in a box of 1,000 nm": lambda: neighbors(next(cubes), 0.5, box=1000 * np.eye(3)),
    }
    for name, job in jobs.items():
        yield Row(name, measure(job))
    yield from _time_first_result(bench)
