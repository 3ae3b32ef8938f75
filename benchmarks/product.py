"""The distance product, into NumPy, and its peers."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import openmm
from harness import Bench, Row, measure, require_close
from scipy.spatial.distance import cdist
from simulation import start_dynamics

import openmmdensity as od

#: Three differences, three for the squared distance, and a factor for each of the two atoms.
INSTRUCTIONS_PER_PAIR = 8
_ROWS_AT_ONCE = 512
_PEER_ERROR_PER_SOURCE = 1e-5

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
    def product(x: Any) -> Any:
        values = np.zeros(len(x))
        for i in numba.prange(len(x)):
            for j in range(len(x)):
                square = (x[i, 0] - x[j, 0]) ** 2 + (x[i, 1] - x[j, 1]) ** 2 + (x[i, 2] - x[j, 2]) ** 2
                values[i] += np.log(square if i != j else 1.0) / 2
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
        peers["Numba"] = lambda: _compile_numba()(positions)
    for name, call in peers.items():
        require_close(name, ours, call(), _PEER_ERROR_PER_SOURCE * len(ours))
    times = {name: measure(call) for name, call in peers.items()}
    if bench.on_gpu and bench.has_peer("openmm"):
        times["CustomNonbondedForce, total only"] = _time_total_in_openmm(bench, positions, ours)
    return times


def _time_context(bench: Bench, name: str, force: od.DensityForce, context: openmm.Context, target: float) -> Row:
    positions = context.getState(positions=True).getPositions(asNumpy=True)._value
    values = force.getValues(context)
    sample = np.arange(0, len(positions), len(positions) // 50)
    distances = cdist(positions[sample], positions)
    distances[np.arange(len(sample)), sample] = 1
    require_close("SciPy", values[sample], np.log(distances).sum(axis=1), 5e-7 * len(positions))
    return Row(
        f"Distance product, {name}",
        measure(lambda: force.getValues(context)),
        bench.gpu_target(target),
        bench.floor(instructions=INSTRUCTIONS_PER_PAIR * len(values) ** 2 / 2),
        _time_peers(bench, positions, values),
    )


def run(bench: Bench) -> Iterator[Row]:
    """`getValues` in live Contexts, and a stack of frames."""
    positions = bench.structures["ApoA1"].positions
    count = 10_000 if bench.on_gpu else 10_016
    force = od.DensityForce()
    yield _time_context(bench, f"{count:,} atoms", force, bench.observe(force, positions[:count]), 100e-6)
    for name, target in (("DHFR", 210e-6), ("ApoA1", 1750e-6)) if bench.on_gpu else ():
        force = od.DensityForce()
        yield _time_context(bench, f"live {name}", force, start_dynamics(bench, name, force), target)

    noise = np.random.default_rng(0).normal(0, 0.01, (1500, 1500, 3))
    frames = (positions[:1500] + noise).astype(np.float32)
    require_close("SciPy", bench.analyzer.density(frames)[-1], _with_scipy(frames[-1]), 5e-7 * 1500)
    yield Row(
        "Distance product, 1,500 frames of 1,500 atoms",
        measure(lambda: bench.analyzer.density(frames)),
        bench.gpu_target(15e-3),
        bench.floor(instructions=INSTRUCTIONS_PER_PAIR * 1500**3 / 2),
    )
