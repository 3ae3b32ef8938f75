"""Inputs that a plain cell list or mesh serves badly, each beside a plain one. sweep.py looks for more."""

from collections.abc import Iterator

import numpy as np
from harness import Bench, Row, measure
from lists import describe_path, place
from structures import make_gas
from sweep import make_cells, make_far_groups

import openmmdensity as od

_COUNT = 92_224


def _time_tiny_cells(bench: Bench) -> Row:
    cells = make_cells(np.random.default_rng(0).integers(2, 41, 2048))
    positions, box = place(bench, cells.positions.astype(np.float32)), place(bench, cells.space["box"])

    def make_list() -> od.NeighborList:
        return bench.analyzer.neighbors(
            positions, 0.6, box=box, systems=cells.space["systems"], shifts=True, device=bench.on_cuda
        )

    name = f"Neighbor lists, 2,048 cells of 2 to 40 atoms, 0.6 nm, shifts{describe_path(bench)}"
    return Row(name, measure(make_list), bench.gpu_target(230e-6), note=f"{len(make_list()):.2g} pairs")


def _time_nearest(bench: Bench, name: str, points: object, target: float | None = None) -> Row:
    positions = place(bench, np.asarray(points, np.float32))
    seconds = measure(lambda: bench.analyzer.nearest(positions, 12, device=bench.on_cuda))
    return Row(f"12 nearest of 92,224 {name}{describe_path(bench)}", seconds, target)


def _time_product(bench: Bench, name: str, points: object, target: float | None = None) -> Row:
    positions = place(bench, np.asarray(points, np.float32))
    seconds = measure(lambda: bench.analyzer.density(positions, device=bench.on_cuda))
    return Row(f"Distance product, {name}{describe_path(bench)}", seconds, target)


def _time_areas(bench: Bench, name: str, radius: float) -> Row:
    """The first sphere touches nothing."""
    positions = place(bench, np.vstack([[-20, -20, -20], make_gas(40_000)[0]]))
    area, radii = od.Measure.surfaceArea(points=100), np.append(radius, np.full(40_000, 0.15))
    seconds = measure(lambda: bench.analyzer.density(positions, area, radii=radii, device=bench.on_cuda))
    return Row(f"Areas of 40,000 {name}{describe_path(bench)}", seconds)


def run(bench: Bench) -> Iterator[Row]:
    """Tiny cells, a clustered cloud, groups far apart, one large sphere, and triplets."""
    gas, target = make_gas(_COUNT)[0], bench.gpu_target(1.2e-3)
    yield _time_tiny_cells(bench)
    yield _time_nearest(bench, "uniform points", gas)
    yield _time_nearest(bench, "points from Student's t", np.random.default_rng(0).standard_t(2, (_COUNT, 3)), target)
    yield _time_product(bench, "one group of 92,224", gas)
    yield _time_product(bench, "two groups of 46,000, 100 nm apart", make_far_groups(92_000).positions, target)
    yield _time_areas(bench, "equal spheres", 0.15)
    yield _time_areas(bench, "spheres and one of 5 nm", 5.0)

    points, box = make_gas(10_000)
    found = bench.analyzer.neighbors(points, 0.4, box=box, vectors=True)
    count = len(found.triplets().angles)
    yield Row("Triplets of 10,000 points, 0.4 nm, on the host", measure(found.triplets), 20e-3, note=f"{count:.2g}")
