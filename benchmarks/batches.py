"""Neighbor lists of ragged batches and stacks, the k nearest, and their peers.

vesin takes one system at a time, so it runs in a Python loop that reuses its buffer and keeps no result; on the CPU it
gets one thread or ours, whichever is quicker. Its rows are unordered, and hold i and j in 16 bytes where ours take 4.
SciPy's cKDTree runs on the CPU with our threads, or with all of them beside a GPU, and builds its tree in one. It takes
only rectangular boxes, and lists each atom's nearest image alone, which here is the same.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from harness import Bench, Row, measure, require_close
from lists import count_bytes, count_threads, describe_path, place
from structures import WATER_DENSITY, make_gas

import openmmdensity as od


def _time_vesin_loop(
    bench: Bench, parts: Any, boxes: Any, cutoff: float, quantities: str, lengths: Any
) -> dict[str, float]:
    """`parts` is systems x atoms x 3, and `lengths` are those of our lists. Without boxes nothing is periodic."""
    if not bench.has_peer("vesin", *["cupy"] * bench.on_cuda) or bench.on_gpu != bench.on_cuda:
        return {}
    import vesin

    periodic = boxes is not None
    cells = list(place(bench, boxes if periodic else np.zeros((len(parts), 3, 3))))
    systems = list(place(bench, parts.astype(np.float64)))

    def make_loop(threads: int) -> Callable[[], list[int]]:
        compute = vesin.NeighborList(cutoff=cutoff, full_list=True, n_threads=threads).compute
        pairs = list(zip(systems, cells, strict=True))
        return lambda: [len(compute(x, box, periodic, quantities, copy=False)[0]) for x, box in pairs]

    loops = [make_loop(threads) for threads in {1, 1 if bench.on_cuda else count_threads(bench)}]
    require_close("the number of vesin's pairs", lengths, loops[0](), 0)
    return {"a loop over vesin" + " CUDA" * bench.on_cuda: min(map(measure, loops))}


def _time_batch(bench: Bench, count: int, size: int, target: float, **fields: Any) -> Row:
    """Every system has a box of its own. Their edges differ by up to 2%."""
    random = np.random.default_rng(0)
    edges = (size / WATER_DENSITY) ** (1 / 3) * random.uniform(0.99, 1.01, (count, 1, 3))
    parts, boxes = (random.random((count, size, 3)) * edges).astype(np.float32), edges * np.eye(3)
    positions, systems = parts.reshape(-1, 3), size * np.arange(count + 1)
    ours = bench.analyzer.neighbors(positions, 0.5, systems=systems, box=boxes, shifts=True, **fields)
    peers = {} if fields else _time_vesin_loop(bench, parts, boxes, 0.5, "PS", np.diff(ours.offsets[systems]))
    placed, keywords = place(bench, positions), {"systems": systems, "box": place(bench, boxes), "shifts": True}

    def make_list() -> object:
        found = bench.analyzer.neighbors(placed, 0.5, device=bench.on_cuda, **keywords, **fields)
        return found.edgeIndex() if fields else found

    forms = ", float32 vectors and edge index" if fields else ""
    return Row(
        f"Neighbor lists, {count:,} systems of {size} points, 0.5 nm, shifts{forms}{describe_path(bench)}",
        measure(make_list),
        None if fields else min(peers.values()) / 5 if peers and not bench.on_gpu else bench.gpu_target(target),
        bench.floor(traffic=count_bytes(ours) + positions.nbytes + 16 * len(ours) * bool(fields)),
        peers,
        note=f"{len(ours):.2g} pairs",
    )


def _time_stack(bench: Bench) -> Row:
    dhfr = bench.structures["DHFR"]
    protein = dhfr.positions[~dhfr.is_water]
    stack = (protein + np.random.default_rng(0).normal(0, 0.02, (500, *protein.shape))).astype(np.float32)
    lists: list[od.NeighborList] = bench.analyzer.neighbors(stack, 0.45)
    lengths = [len(found) for found in lists]
    return Row(
        "Neighbor lists, 500 frames of the DHFR protein, 0.45 nm, NumPy to NumPy",
        measure(lambda: bench.analyzer.neighbors(stack, 0.45)),
        bench.gpu_target(30e-3),
        None if bench.on_gpu else bench.floor(traffic=sum(map(count_bytes, lists)) + stack.nbytes),
        {} if bench.on_gpu else _time_vesin_loop(bench, stack, None, 0.45, "P", lengths),
        note=f"{sum(lengths):.2g} pairs",
    )


def _time_nearest(bench: Bench, count: int = 92_224, k: int = 16) -> Row:
    positions, box = make_gas(count)
    ours = bench.analyzer.nearest(positions, k, box=box, distances=True)
    peers = {}
    if bench.has_peer("scipy"):
        from scipy.spatial import cKDTree

        points, edges = positions.astype(np.float64) % box.diagonal(), box.diagonal()

        def query() -> Any:
            tree = cKDTree(points, boxsize=edges, balanced_tree=False, compact_nodes=False)
            return tree.query(points, k + 1, workers=count_threads(bench))

        require_close("cKDTree's distances", ours.distances, query()[0][:, 1:].ravel(), 1e-12)
        peers["cKDTree" + ", on the CPU" * bench.on_gpu] = measure(query)
    placed = place(bench, positions)
    return Row(
        f"{k} nearest of each of {count:,} points, distances{describe_path(bench)}",
        measure(lambda: bench.analyzer.nearest(placed, k, box=box, distances=True, device=bench.on_cuda)),
        peers["cKDTree"] / 4 if "cKDTree" in peers else bench.gpu_target(450e-6),
        bench.floor(traffic=count_bytes(ours) + positions.nbytes),
        peers,
    )


def run(bench: Bench) -> Iterator[Row]:
    """Two batches, the second also as a model takes it, a stack, and the nearest."""
    yield _time_batch(bench, 256, 512, 450e-6)
    yield _time_batch(bench, 1024, 128, 300e-6)
    yield _time_batch(bench, 1024, 128, 0, vectors=True, dtype=np.float32)
    yield _time_stack(bench)
    yield _time_nearest(bench)
