"""Short-ranged measures: a dielectric map, and coordination numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Bench, Row, measure, require_close
from scipy.spatial.distance import cdist

import openmmdensity as od

_R0, _CUTOFF = 0.35, 0.9
COORDINATION = od.Measure.coordination(_R0, cutoff=_CUTOFF)
#: Six for the squared distance, and five for the switching function and the sum.
_INSTRUCTIONS_PER_NEIGHBOR = 11
_SIGMA = 0.93


def _time_map(bench: Bench) -> Row:
    dhfr = bench.structures["DHFR"]
    positions, radii = dhfr.positions[~dhfr.is_water], dhfr.radii[~dhfr.is_water]
    grid = od.Grid.around(positions, 0.05)

    def compute() -> Any:
        return bench.analyzer.densityOnGrid(positions, od.Measure.gaussian(_SIGMA), grid, radii=radii, dtype=np.float32)

    terms = np.exp(-cdist(grid.points().reshape(-1, 3)[::997], positions, "sqeuclidean") / (_SIGMA * radii) ** 2)
    require_close("SciPy", compute().ravel()[::997], 1 - np.prod(1 - terms, axis=1), 5e-5)
    name = "Gaussian map of the DHFR protein, 0.05 nm, float32"
    return Row(name, measure(compute), 1e-3 if bench.on_gpu else 0.1, note=f"{np.prod(grid.shape):.2g} points")


def _time_coordination(bench: Bench) -> Row:
    apoa1 = bench.structures["ApoA1"]
    force = od.DensityForce(COORDINATION, periodic=True)
    context = bench.observe(force, apoa1.positions, apoa1.box)
    neighbors = bench.analyzer.neighbors(
        apoa1.positions, _CUTOFF, box=apoa1.box, particles=range(0, 92_000, 92), sources=range(92_224), distances=True
    )
    switched, floor = 1 / (1 + (neighbors.distances / _R0) ** 6), 1 / (1 + (_CUTOFF / _R0) ** 6)
    expected = np.add.reduceat((switched - floor) / (1 - floor), neighbors.offsets[:-1])
    require_close("NumPy", force.getValues(context)[neighbors.particles], expected, 5e-5 * expected.max())
    return Row(
        "Coordination, ApoA1, 0.9 nm",
        measure(lambda: force.getValues(context)),
        bench.gpu_target(700e-6),
        bench.floor(instructions=_INSTRUCTIONS_PER_NEIGHBOR * neighbors.counts().mean() * len(apoa1.positions)),
    )


def run(bench: Bench) -> Iterator[Row]:
    """Both go into NumPy."""
    yield _time_map(bench)
    yield _time_coordination(bench)
