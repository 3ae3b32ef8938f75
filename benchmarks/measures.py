"""Short-ranged measures: a dielectric map, coordination numbers, switching functions and accessible areas."""

import os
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
_SWITCHES = ("RATIONAL NN=8 MM=14", "EXP", "GAUSSIAN", "SMAP A=3 B=5", "CUBIC", "TANH", "COSINUS D_0=0.55")
#: A switching function may take this many times as long as the coordination number.
_SWITCH_ALLOWANCE = 1.5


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


def _time_switches(bench: Bench) -> Iterator[Row]:
    structure = bench.structures["ApoA1" if bench.on_gpu else "DHFR"]
    force = od.DensityForce(COORDINATION, periodic=True)
    context = bench.observe(force, structure.positions, structure.box)
    allowed = _SWITCH_ALLOWANCE * measure(lambda: force.getValues(context))
    for shape in _SWITCHES:
        scale = "" if shape == "CUBIC" else f" R_0={_R0}"
        force.setMeasure(od.Measure.switch(f"{shape}{scale} D_MAX={_CUTOFF}"))
        force.updateParametersInContext(context)
        name = f"Switch {shape.split()[0]}, {len(structure.positions):,} atoms, 0.9 nm"
        yield Row(name, measure(lambda: force.getValues(context)), allowed)


def _time_areas(bench: Bench) -> Row:
    dhfr = bench.structures["DHFR"]
    positions, radii = dhfr.positions[~dhfr.is_water], dhfr.radii[~dhfr.is_water]
    count = 500 if bench.on_gpu else 64
    frames = (positions + np.random.default_rng(0).normal(0, 0.005, (count, *positions.shape))).astype(np.float32)

    def compute() -> Any:
        return bench.analyzer.density(frames, od.Measure.surfaceArea(), radii=radii)

    row = Row("Surface area of the DHFR protein, each frame", measure(compute) / count, bench.gpu_target(70e-6))
    areas = compute()
    if bench.has_peer("mdtraj"):
        import mdtraj

        topology = mdtraj.Topology.from_openmm(bench.structures.pdb("DHFR").topology)
        # MDTraj gives each thread a frame.
        few = mdtraj.Trajectory(frames[: os.cpu_count()], topology.subset(np.flatnonzero(~dhfr.is_water)))
        require_close("MDTraj", areas[: len(few)], mdtraj.shrake_rupley(few), 0.004)
        row.peers["MDTraj"] = measure(lambda: mdtraj.shrake_rupley(few)) / len(few)
    if bench.has_peer("rust_sasa_python"):
        from rust_sasa_python import calculate_sasa_internal

        threads = os.cpu_count() or 1
        # It takes lists in angstroms, which are made beforehand. Its points lie differently.
        atoms = [(tuple(x), r, k) for k, (x, r) in enumerate(zip((10 * frames[0]).tolist(), 10 * radii, strict=True))]
        require_close("RustSASA", areas[0], np.divide(calculate_sasa_internal(atoms, 1.4, 960, threads), 100), 0.02)
        row.peers["RustSASA"] = measure(lambda: calculate_sasa_internal(atoms, 1.4, 960, threads))
    return row


def run(bench: Bench) -> Iterator[Row]:
    """All go into NumPy."""
    yield _time_map(bench)
    yield _time_coordination(bench)
    yield from _time_switches(bench)
    yield _time_areas(bench)
