"""Short-ranged measures: a dielectric map, coordination numbers, switching functions and accessible areas."""

import os
from collections.abc import Callable, Iterator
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
_SHAPES = {
    "RATIONAL": f"NN=8 MM=14 R_0={_R0}",
    "EXP": f"R_0={_R0}",
    "GAUSSIAN": f"R_0={_R0}",
    "SMAP": f"A=3 B=5 R_0={_R0}",
    "CUBIC": "",
    "TANH": f"R_0={_R0}",
    "COSINUS": f"D_0=0.55 R_0={_R0}",
}
_SWITCHES = {shape: od.Measure.switch(f"{shape} {words} D_MAX={_CUTOFF}") for shape, words in _SHAPES.items()} | {
    "NOSTRETCH": od.Measure.switch(f"RATIONAL R_0={_R0} D_MAX={_CUTOFF} NOSTRETCH")
}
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


def _compare_switches(name: str, time: Callable[[od.Measure], float]) -> Row:
    plain = time(COORDINATION)
    times = {shape: time(switch) for shape, switch in _SWITCHES.items()}
    plain = min(plain, time(COORDINATION))
    ratios = ", ".join(f"{shape} {seconds / plain:.2f}" for shape, seconds in times.items())
    return Row(
        f"Slowest switch, {name}", max(times.values()), _SWITCH_ALLOWANCE * plain, note=f"over coordination: {ratios}"
    )


def _time_switches(bench: Bench) -> Iterator[Row]:
    """Each row has the time of the slowest function, and the ratio of each."""
    name = "ApoA1" if bench.on_gpu else "DHFR"
    structure, dhfr = bench.structures[name], bench.structures["DHFR"]
    force = od.DensityForce(COORDINATION, periodic=True)
    force.setEnergyFunction("0.01*(rho-2)^2")
    context = bench.observe(force, structure.positions, structure.box)
    protein = dhfr.positions[~dhfr.is_water]
    grid = od.Grid.around(protein, 0.05)

    def time_in_context(which: od.Measure, call: Callable[[], object]) -> float:
        force.setMeasure(which)
        force.updateParametersInContext(context)
        return measure(call)

    def time_map(which: od.Measure) -> float:
        return measure(
            lambda: bench.analyzer.densityOnGrid(protein, which, grid, dtype=np.float32, device=bench.on_cuda)
        )

    yield _compare_switches(f"values of {name}", lambda which: time_in_context(which, lambda: force.getValues(context)))
    # Asking for the energy computes the forces too, and waits for them without a download.
    yield _compare_switches(
        f"bias on {name}", lambda which: time_in_context(which, lambda: context.getState(energy=True))
    )
    yield _compare_switches("map of the DHFR protein" + (", on the device" if bench.on_cuda else ""), time_map)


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
    """All go into NumPy, unless a row says otherwise."""
    yield _time_map(bench)
    yield _time_coordination(bench)
    yield from _time_switches(bench)
    yield _time_areas(bench)
