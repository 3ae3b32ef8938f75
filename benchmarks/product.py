"""The distance product, into NumPy, and its peers.

No library computes this quantity, so the peers are what a user would write with general tools. All of them visit every
pair. Where we use a mesh, a second row has our own direct sum, which is the like for like comparison.

We and CustomNonbondedForce take each pair once in float32, but it gives only the total over all atoms. torch.compile
and Numba take a float32 logarithm for each ordered pair, and SciPy's cdist a float64 one, on one thread.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import openmm
from harness import Bench, Row, measure, require_close
from scipy.spatial.distance import cdist
from simulation import start_dynamics
from structures import make_gas

import openmmdensity as od

#: Three differences, three for the squared distance, and a factor for each of the two atoms.
INSTRUCTIONS_PER_PAIR = 8
DIRECT = od.Measure.distanceProduct(direct=True)
_BOUND_PER_SOURCE = 5e-7
_ROWS_AT_ONCE = 512
_PEER_ERROR_PER_SOURCE = 1e-5
#: With the volume of a cube of edge 1.
_SOLVENT_BOXES = {
    "cube": np.eye(3),
    "dodecahedron": np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5**0.5]]) * 2 ** (1 / 6),
    "octahedron": np.array([[3, 0, 0], [1, 8**0.5, 0], [-1, 2**0.5, 6**0.5]]) / 432 ** (1 / 6),
}

Peer = Callable[[], Any]


def _with_scipy(positions: Any) -> Any:
    values = []
    for first in range(0, len(positions), _ROWS_AT_ONCE):
        distances = cdist(positions[first : first + _ROWS_AT_ONCE], positions)
        np.fill_diagonal(distances[:, first:], 1)
        values.append(np.log(distances, out=distances).sum(axis=1))
    return np.concatenate(values)


@functools.cache
def _compile_numba() -> Any:
    import numba

    @numba.njit(parallel=True, fastmath=True)
    def product(x: Any, y: Any, z: Any) -> Any:
        values = np.zeros(len(x))
        for i in numba.prange(len(x)):
            total = 0.0
            for j in range(len(x)):
                dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
                total += np.log(dx * dx + dy * dy + dz * dz + np.float32(i == j))
            values[i] = total / 2
        return values

    return product


def _torch_peers(positions: Any) -> dict[str, Peer]:
    import torch

    def fused(x: Any, y: Any, z: Any) -> Any:
        squares = (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 + (z[:, None] - z) ** 2
        return torch.where(squares > 0, squares, 1).log().sum(1) / 2

    on_device = torch.tensor(positions - positions.mean(0), dtype=torch.float32, device="cuda")
    columns = on_device.T.contiguous().unbind()
    compiled = torch.compile(fused, dynamic=False)
    return {"torch.compile": lambda: compiled(*columns).cpu().numpy()}


def _time_total_in_openmm(bench: Bench, positions: Any, ours: Any) -> float:
    force = openmm.CustomNonbondedForce("log(r)")
    for _ in positions:
        force.addParticle()
    context = bench.observe(force, positions)
    total = 2 * context.getState(energy=True).getPotentialEnergy()._value
    require_close("CustomNonbondedForce", ours.sum(), total, _PEER_ERROR_PER_SOURCE * len(ours) ** 2)
    return measure(lambda: context.getState(energy=True))


def _time_peers(bench: Bench, positions: Any, ours: Any) -> dict[str, float]:
    peers: dict[str, Peer] = {}
    if bench.on_cuda and bench.has_peer("torch"):
        peers |= _torch_peers(positions)
    if not bench.on_gpu and bench.has_peer("scipy"):
        peers["SciPy cdist"] = lambda: _with_scipy(positions)
    if not bench.on_gpu and bench.has_peer("numba"):
        columns = np.ascontiguousarray((positions - positions.mean(0)).T, np.float32)
        peers["Numba"] = lambda: _compile_numba()(*columns)
    for name, call in peers.items():
        require_close(name, ours, call(), _PEER_ERROR_PER_SOURCE * len(ours))
    times = {name: measure(call) for name, call in peers.items()}
    if bench.on_gpu and bench.has_peer("openmm"):
        times["CustomNonbondedForce"] = _time_total_in_openmm(bench, positions, ours)
    return times


def _check_sample(positions: Any, values: Any, size: int = 50) -> None:
    """Compares some rows with float64."""
    positions = np.asarray(positions, np.float64)
    for row in range(0, len(positions), len(positions) // size):
        distances = cdist(positions[row : row + 1], positions)[0]
        distances[row] = 1
        require_close("SciPy", values[row], np.log(distances).sum(), _BOUND_PER_SOURCE * len(positions))


def _time_live(bench: Bench, name: str, forces: list[od.DensityForce], context: openmm.Context) -> Iterator[Row]:
    """A row for the default, and if there is a second Force one for its direct sum."""
    positions = context.getState(positions=True).getPositions(asNumpy=True)._value
    peers = _time_peers(bench, positions, forces[-1].getValues(context))
    for force in forces:
        _check_sample(positions, force.getValues(context))
        suffix = ", direct" if force.getMeasure() == DIRECT else ""
        row = Row(f"Distance product, {name}{suffix}", measure(lambda f=force: f.getValues(context)), peers=peers)
        if force is forces[-1]:
            row.floor = bench.floor(instructions=INSTRUCTIONS_PER_PAIR * len(positions) ** 2 / 2)
        else:
            row.note = "ours: a mesh for far pairs; the peers visit every pair"
        yield row


def _time_contexts(bench: Bench) -> Iterator[Row]:
    positions = bench.structures["ApoA1"].positions[:10_000]
    force = od.DensityForce()
    yield from _time_live(bench, "10,000 atoms", [force], bench.observe(force, positions))
    if not bench.on_gpu:
        return
    force = od.DensityForce()
    yield from _time_live(bench, "live DHFR", [force], start_dynamics(bench, "DHFR", force))
    forces = [od.DensityForce(), od.DensityForce(DIRECT)]
    by_mesh, direct = _time_live(bench, "live ApoA1", forces, start_dynamics(bench, "ApoA1", *forces))
    by_mesh.target = bench.gpu_target(500e-6)
    yield from (by_mesh, direct)


def _time_points(bench: Bench, count: int, target: float | None) -> Row:
    positions = make_gas(count)[0]
    _check_sample(positions, bench.analyzer.density(positions), 3)
    seconds = measure(lambda: bench.analyzer.density(positions))
    return Row(f"Distance product, {count:,} random points, NumPy to NumPy", seconds, target, note="by mesh")


def _time_stack(bench: Bench) -> Row:
    noise = np.random.default_rng(0).normal(0, 0.01, (1500, 1500, 3))
    frames = (bench.structures["ApoA1"].positions[:1500] + noise).astype(np.float32)
    _check_sample(frames[-1], bench.analyzer.density(frames)[-1])
    return Row(
        "Distance product, 1,500 frames of 1,500 atoms",
        measure(lambda: bench.analyzer.density(frames)),
        bench.gpu_target(3e-3),
        bench.floor(instructions=INSTRUCTIONS_PER_PAIR * 1500**3 / 2),
        note="27 MB in and 18 MB out, which the floor leaves out",
    )


def _time_boxes(bench: Bench) -> Iterator[Row]:
    dhfr = bench.structures["DHFR"]
    for name, shape in _SOLVENT_BOXES.items():
        box = shape * dhfr.box[0, 0]
        seconds = measure(lambda box=box: bench.analyzer.density(dhfr.positions, box=box))
        target = None if name == "cube" else bench.gpu_target(500e-6)
        yield Row(f"Distance product, DHFR, periodic {name}", seconds, target)


def run(bench: Bench) -> Iterator[Row]:
    """`getValues` in live Contexts, large sets of points, a stack of frames, and the usual periodic boxes."""
    yield from _time_contexts(bench)
    if bench.on_gpu:
        yield _time_points(bench, 1_000_000, bench.gpu_target(5e-3))
        yield _time_points(bench, 10_000_000, bench.gpu_target(50e-3))
    else:
        yield (small := _time_points(bench, 40_000, None))
        yield _time_points(bench, 400_000, 16 * small.ours)
    yield _time_stack(bench)
    yield from _time_boxes(bench)
