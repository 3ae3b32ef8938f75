"""Periodic neighbor lists, and their peers."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from harness import Bench, Row, measure, require_close
from simulation import start_dynamics
from structures import make_gas, replicate

import openmmdensity as od

#: Peers that work in float32, or that list r = cutoff, may differ about pairs this close to it.
_DOUBTFUL = 1e-5

#: The timed call, and a function from its result to arrays of i and j.
Peer = tuple[Callable[[], Any], Callable[[Any], Any]]


def _vesin(positions: Any, box: Any, cutoff: float, copy: bool = True) -> Peer:
    import vesin

    calculator = vesin.NeighborList(cutoff=cutoff, full_list=True)
    return lambda: calculator.compute(positions, box, True, "P", copy=copy), lambda result: result[0].T


def _vesin_cuda(positions: Any, box: Any, cutoff: float) -> Peer:
    import cupy

    call, _ = _vesin(cupy.asarray(positions), cupy.asarray(box), cutoff, copy=False)
    return lambda: (call(), cupy.cuda.Device().synchronize()), lambda result: result[0][0].get().T


def _kd_tree(positions: Any, box: Any, cutoff: float) -> Peer:
    from scipy.spatial import cKDTree

    wrapped = positions % box.diagonal()
    return lambda: cKDTree(wrapped, boxsize=box.diagonal()).query_pairs(cutoff, output_type="ndarray"), np.transpose


def _mdanalysis(positions: Any, box: Any, cutoff: float) -> Peer:
    from MDAnalysis.lib.distances import self_capped_distance

    cell = np.array([*box.diagonal(), 90, 90, 90])
    return lambda: self_capped_distance(positions, cutoff, box=cell, return_distances=False), np.transpose


def _mdtraj(positions: Any, box: Any, cutoff: float) -> Peer:
    import mdtraj

    frame = mdtraj.Trajectory(
        positions % box.diagonal(), None, unitcell_lengths=box.diagonal(), unitcell_angles=[90] * 3
    )
    return (
        lambda: mdtraj.compute_neighborlist(frame, cutoff),
        lambda rows: (np.repeat(np.arange(len(rows)), [len(row) for row in rows]), np.concatenate(rows)),
    )


def _matscipy(positions: Any, box: Any, cutoff: float) -> Peer:
    from matscipy.neighbours import neighbour_list

    return lambda: neighbour_list("ij", positions=positions, cell=box, pbc=[True] * 3, cutoff=cutoff), tuple


def _freud(positions: Any, box: Any, cutoff: float) -> Peer:
    import freud

    cell = freud.Box(*box.diagonal())
    points = cell.wrap(positions)
    query = {"r_max": cutoff, "exclude_ii": True}
    return lambda: freud.AABBQuery(cell, points).query(points, query).toNeighborList(), lambda result: result[:].T


_CPU_PEERS = {
    "vesin": ("vesin", _vesin),
    "vesin, reusing its buffer": ("vesin", functools.partial(_vesin, copy=False)),
    "cKDTree, half list": ("scipy", _kd_tree),
    "MDAnalysis, half list": ("MDAnalysis", _mdanalysis),
    "MDTraj": ("mdtraj", _mdtraj),
    "matscipy": ("matscipy", _matscipy),
    "freud": ("freud", _freud),
}


def _list_keys(i: Any, j: Any) -> Any:
    """One sorted number for each unordered pair."""
    keys = np.sort(np.minimum(i, j).astype(np.int64) << 32 | np.maximum(i, j).astype(np.int64))
    return keys[np.diff(keys, prepend=-1) != 0]


def _time_peers(bench: Bench, ours: od.NeighborList, positions: Any, box: Any, cutoff: float) -> dict[str, float]:
    makers = {name: make for name, (module, make) in _CPU_PEERS.items() if not bench.on_gpu and bench.has_peer(module)}
    if bench.on_cuda and bench.has_peer("vesin", "cupy"):
        makers["vesin CUDA, unordered"] = _vesin_cuda
    times = {}
    for name, make in makers.items():
        call, to_pairs = make(positions, box, cutoff)
        disputed = np.setxor1d(_list_keys(*ours.pairs().T), _list_keys(*to_pairs(call())), assume_unique=True)
        vectors = positions[disputed >> 32] - positions[disputed & 0xFFFFFFFF]
        distances = np.linalg.norm(vectors - np.round(vectors / box.diagonal()) @ box, axis=1)
        require_close(f"the list of {name}", np.append(distances, cutoff), cutoff, _DOUBTFUL)
        times[name] = measure(call)
    return times


def _time_context(bench: Bench, name: str, force: od.NeighborListForce, context: Any, target: float) -> Row:
    """On CUDA the list stays on the device."""
    state = context.getState(positions=True)
    positions, box = state.getPositions(asNumpy=True)._value, state.getPeriodicBoxVectors(asNumpy=True)._value
    ours = force.getNeighbors(context)
    return Row(
        f"Neighbor list, {name}" + (", on the device" if bench.on_cuda else ""),
        measure(lambda: force.getNeighbors(context, device=bench.on_cuda)),
        bench.gpu_target(target),
        bench.floor(traffic=ours.indices.nbytes + ours.offsets.nbytes + positions.nbytes),
        _time_peers(bench, ours, positions, box, force.getCutoff()),
        note=f"{len(ours):.2g} pairs",
    )


def run(bench: Bench) -> Iterator[Row]:
    """ApoA1, eight copies of it, and points in a plane."""
    apoa1 = bench.structures["ApoA1"]
    near, far = od.NeighborListForce(0.5, True), od.NeighborListForce(1.0, True)
    if bench.on_gpu:
        context = start_dynamics(bench, "ApoA1", near, far)
        yield _time_context(bench, "live ApoA1, 0.5 nm", near, context, 340e-6)
        seconds = measure(lambda: near.getNeighbors(context))
        yield Row("Neighbor list, live ApoA1, 0.5 nm, into NumPy", seconds, bench.gpu_target(5e-3))
        yield _time_context(bench, "live ApoA1, 1.0 nm", far, context, 1500e-6)
        eightfold = od.NeighborListForce(0.5, True)
        yield _time_context(bench, "8 ApoA1, 0.5 nm", eightfold, bench.observe(eightfold, *replicate(apoa1)), 2400e-6)
    else:
        yield _time_context(bench, "ApoA1, 0.5 nm", near, bench.observe(near, apoa1.positions, apoa1.box), 0)

    points, box = make_gas(100_000, (1, 1), 30 / np.pi)
    yield Row(
        "Neighbor list, 100,000 points in a plane, from NumPy" + (" to the device" if bench.on_cuda else ""),
        measure(lambda: bench.analyzer.neighbors(points, 1.0, box=box, device=bench.on_cuda)),
        bench.gpu_target(200e-6),
        bench.floor(traffic=4 * len(bench.analyzer.neighbors(points, 1.0, box=box)) + 2 * points.nbytes),
    )
