"""Periodic neighbor lists of one system, and their peers.

What differs between us and the peers:

- Our lists are full and sorted, and decided in double precision. No peer sorts its rows here, and those marked "half
  list" find each pair once.
- An entry of ours takes 4 bytes, and one of vesin's 16, since it holds i and j in 64 bits. Shifts add 12 bytes and
  vectors 24 to both.
- We return new arrays from every call. vesin writes into its own buffer, unless it is marked as copying.
- On the CPU, vesin and freud get as many threads as we do. The others have one.
- On the GPU, vesin starts from float64 positions on the device, and leaves its list there.
- "Reusing a skin" is vesin's best case: the atoms never move, so it filters its cached pairs and never rebuilds.
  On a GPU we always rebuild. On the CPU we keep a skin too, in the rows marked "at rest". In the others every call gets
  the mirror image of the last, and so searches anew.
"""

import functools
import importlib.util
import itertools
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from harness import Bench, Row, measure, require_close
from simulation import start_dynamics
from structures import make_gas, replicate

import openmmdensity as od

#: Peers that work in float32, or that list r = cutoff, may differ about pairs this close to it.
_DOUBTFUL = 1e-5

#: The peers' pairs are compared with ours for one atom in this many, a power of two. Sorting them all is slow.
_CHECKED_STRIDE = 64
#: In nm.
_SKIN = 0.05
_CALLS_BEFORE_SKIN = 8
#: How many times as fast as vesin with its skin the CPU should be with ours.
_RESTING_TARGETS = {"P": 3, "PS": 2, "PSD": 1.5}

#: The timed call, and a function from its result to arrays of i and j.
Peer = tuple[Callable[[], Any], Callable[[Any], Any]]
_Maker = Callable[[Any, Any, float], Peer]
#: Our keywords for each set of vesin's quantities.
FIELDS: dict[str, dict[str, Any]] = {"P": {}, "PS": {"shifts": True}, "PSD": {"shifts": True, "vectors": True}}


def count_threads(bench: Bench) -> int:
    """The threads that we use on the CPU, or all of them beside a GPU."""
    return int(bench.analyzer.properties.get("Threads", os.cpu_count() or 1))


def can_start_on_device(bench: Bench) -> bool:
    """Whether inputs can be put on the GPU, for which CuPy serves."""
    return bench.on_cuda and importlib.util.find_spec("cupy") is not None


def place(bench: Bench, array: Any) -> Any:
    """An input where a model would hold it."""
    return importlib.import_module("cupy").asarray(array) if can_start_on_device(bench) else array


def describe_path(bench: Bench) -> str:
    """Where the input of `place` and the result lie."""
    return ", device to device" if can_start_on_device(bench) else ", NumPy to the device" if bench.on_cuda else ""


def renew(bench: Bench, positions: Any) -> Iterator[Any]:
    """Positions for each call, for which no skin serves."""
    return itertools.cycle([positions] if bench.on_gpu else [positions, -positions])


def count_bytes(found: od.NeighborList) -> int:
    """The size of a list on the host."""
    arrays = found.offsets, found.indices, found.distances, found.vectors, found.shifts
    return sum(array.nbytes for array in arrays if array is not None)


def _vesin(positions: Any, box: Any, cutoff: float, quantities: str = "P", copy: bool = False, **options: Any) -> Peer:
    import vesin

    calculator = vesin.NeighborList(cutoff=cutoff, full_list=True, **options)
    return lambda: calculator.compute(positions, box, True, quantities, copy=copy), lambda result: result[0].T


def _vesin_cuda(positions: Any, box: Any, cutoff: float, **options: Any) -> Peer:
    import cupy

    call, _ = _vesin(cupy.asarray(positions), cupy.asarray(box), cutoff, **options)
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


def _freud(positions: Any, box: Any, cutoff: float, threads: int) -> Peer:
    import freud

    freud.parallel.set_num_threads(threads)
    cell = freud.Box(*box.diagonal())
    points = cell.wrap(positions)
    query = {"r_max": cutoff, "exclude_ii": True}
    return lambda: freud.AABBQuery(cell, points).query(points, query).toNeighborList(), lambda result: result[:].T


def _choose_peers(bench: Bench, quantities: str) -> dict[str, _Maker]:
    """Only vesin is timed with shifts and vectors, since it is by far the fastest without."""
    if bench.on_gpu:
        rebuild = functools.partial(_vesin_cuda, quantities=quantities)
        both = {"vesin CUDA": rebuild, "vesin CUDA, reusing a skin": functools.partial(rebuild, skin=_SKIN)}
        return dict(both) if bench.on_cuda and bench.has_peer("vesin", "cupy") else {}
    rebuild = functools.partial(_vesin, quantities=quantities, n_threads=count_threads(bench))
    peers: dict[str, tuple[str, _Maker]] = {
        "vesin": ("vesin", rebuild),
        "vesin, reusing a skin": ("vesin", functools.partial(rebuild, skin=_SKIN)),
    }
    if quantities == "P":
        peers |= {
            "vesin, copying": ("vesin", functools.partial(rebuild, copy=True)),
            "cKDTree, half list": ("scipy", _kd_tree),
            "MDAnalysis, half list": ("MDAnalysis", _mdanalysis),
            "MDTraj": ("mdtraj", _mdtraj),
            "matscipy": ("matscipy", _matscipy),
            "freud": ("freud", functools.partial(_freud, threads=count_threads(bench))),
        }
    return {name: make for name, (module, make) in peers.items() if bench.has_peer(module)}


def _list_keys(i: Any, j: Any) -> Any:
    """One sorted number for each unordered pair whose lower atom is checked."""
    is_checked = np.minimum(i, j) & (_CHECKED_STRIDE - 1) == 0
    i, j = i[is_checked].astype(np.int64), j[is_checked].astype(np.int64)
    keys = np.sort(np.minimum(i, j) << 32 | np.maximum(i, j))
    return keys[np.diff(keys, prepend=-1) != 0]


def _time_peers(
    makers: dict[str, _Maker], ours: od.NeighborList, positions: Any, box: Any, cutoff: float
) -> dict[str, float]:
    times = {}
    keys = _list_keys(*ours.pairs().T) if makers else []
    for name, make in makers.items():
        call, to_pairs = make(positions, box, cutoff)
        disputed = np.setxor1d(keys, _list_keys(*to_pairs(call())), assume_unique=True)
        vectors = positions[disputed >> 32] - positions[disputed & 0xFFFFFFFF]
        distances = np.linalg.norm(vectors - np.round(vectors / box.diagonal()) @ box, axis=1)
        require_close(f"the list of {name}", np.append(distances, cutoff), cutoff, _DOUBTFUL)
        times[name] = measure(call)
    return times


def _time_context(
    bench: Bench, name: str, force: od.NeighborListForce, context: Any, target: float | None, quantities: str = "P"
) -> Row:
    """On CUDA the list stays on the device."""
    state = context.getState(positions=True)
    positions, box = state.getPositions(asNumpy=True)._value, state.getPeriodicBoxVectors(asNumpy=True)._value
    fields = FIELDS[quantities]
    ours = force.getNeighbors(context, **fields)
    peers = _time_peers(_choose_peers(bench, quantities), ours, positions, box, force.getCutoff())
    return Row(
        ", ".join(["Neighbor list", name, *fields]) + (", on the device" if bench.on_cuda else ""),
        measure(lambda: force.getNeighbors(context, device=bench.on_cuda, **fields)),
        target and bench.gpu_target(target),
        bench.floor(traffic=count_bytes(ours) + positions.nbytes),
        peers,
        note=f"{len(ours):.2g} pairs",
    )


def _time_on_cpu(bench: Bench, name: str, positions: Any, box: Any, quantities: str) -> Iterator[Row]:
    """A row for a search, and one for a skin."""
    fields, frames = FIELDS[quantities], renew(bench, positions)
    search = functools.partial(bench.analyzer.neighbors, cutoff=0.5, box=box, **fields)
    ours = search(positions)
    peers = _time_peers(_choose_peers(bench, quantities), ours, positions, box, 0.5)
    resting = {peer: peers.pop(peer) for peer in list(peers) if "skin" in peer}
    name, note = ", ".join(["Neighbor list", name, *fields]), f"{len(ours):.2g} pairs"
    floor = bench.floor(traffic=count_bytes(ours) + positions.nbytes)
    target = peers["vesin"] / 5 if "vesin" in peers and not fields else None
    yield Row(name, measure(lambda: search(next(frames))), target, floor, peers, note=note)
    for _ in range(_CALLS_BEFORE_SKIN):
        search(positions)
    target = min(resting.values()) / _RESTING_TARGETS[quantities] if resting else None
    yield Row(f"{name}, at rest", measure(lambda: search(positions)), target, floor, resting, note=note)


def _time_points(bench: Bench, count: int, target: float) -> Row:
    positions, box = make_gas(count)
    frames = renew(bench, place(bench, positions))
    ours = bench.analyzer.neighbors(positions, 0.5, box=box, shifts=True)
    return Row(
        f"Neighbor list, {count:,} points, 0.5 nm, shifts{describe_path(bench)}",
        measure(lambda: bench.analyzer.neighbors(next(frames), 0.5, box=box, shifts=True, device=bench.on_cuda)),
        bench.gpu_target(target),
        bench.floor(traffic=count_bytes(ours) + positions.nbytes),
        _time_peers(_choose_peers(bench, "PS"), ours, positions.astype(np.float64), box, 0.5),
        note=f"{len(ours):.2g} pairs",
    )


def run(bench: Bench) -> Iterator[Row]:
    """ApoA1, eight copies of it, random points, and points in a plane."""
    apoa1 = bench.structures["ApoA1"]
    if bench.on_gpu:
        near, far = od.NeighborListForce(0.5, True), od.NeighborListForce(1.0, True)
        context = start_dynamics(bench, "ApoA1", near, far)
        for quantities, target in (("P", 150e-6), ("PS", 180e-6), ("PSD", None)):
            yield _time_context(bench, "live ApoA1, 0.5 nm", near, context, target, quantities)
        seconds = measure(lambda: near.getNeighbors(context))
        yield Row("Neighbor list, live ApoA1, 0.5 nm, into NumPy", seconds, bench.gpu_target(5e-3))
        yield _time_context(bench, "live ApoA1, 1.0 nm", far, context, 620e-6)
        eightfold = od.NeighborListForce(0.5, True)
        yield _time_context(bench, "8 ApoA1, 0.5 nm", eightfold, bench.observe(eightfold, *replicate(apoa1)), 900e-6)
    else:
        for quantities in FIELDS:
            yield from _time_on_cpu(bench, "ApoA1, 0.5 nm", apoa1.positions, apoa1.box, quantities)
    yield _time_points(bench, 1000, 60e-6)
    yield _time_points(bench, 92_224, 260e-6)

    points, box = make_gas(100_000, (1, 1), 30 / np.pi)
    frames = renew(bench, points)
    yield Row(
        "Neighbor list, 100,000 points in a plane, from NumPy" + (" to the device" if bench.on_cuda else ""),
        measure(lambda: bench.analyzer.neighbors(next(frames), 1.0, box=box, device=bench.on_cuda)),
        bench.gpu_target(200e-6),
        bench.floor(traffic=4 * len(bench.analyzer.neighbors(points, 1.0, box=box)) + 2 * points.nbytes),
    )
