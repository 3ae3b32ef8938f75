"""The search for similar frames, packed distances and triplet sums."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Bench, Row, measure, require_close
from scipy.spatial.distance import pdist

import openmmdensity as od

_ROW_LENGTH, _NEAREST = 1024, 10
_ROWS_AT_ONCE = 1000


def _search_with_numpy(rows: Any, query: Any) -> Any:
    pieces = np.split(rows, len(rows) // _ROWS_AT_ONCE)
    sums = [(np.maximum(piece, query) - np.minimum(piece, query)).sum(axis=1, dtype=np.uint32) for piece in pieces]
    return np.sort(np.partition(np.concatenate(sums), _NEAREST)[:_NEAREST])


def _bandwidth_row(bench: Bench, name: str, seconds: float, size: int, target: float) -> Row:
    note = f"{size / seconds / 1e9:,.0f} GB/s"
    return Row(name, seconds, bench.gpu_target(target), bench.floor(traffic=size), note=note)


def _time_search(bench: Bench, count: int, target: float) -> Row:
    rows = np.random.default_rng(0).integers(0, 2**63, (count, _ROW_LENGTH // 8)).view(np.uint8)
    query = rows[count // 2] ^ 3
    index = od.FrameIndex(rows, bench.analyzer)
    require_close("NumPy", index.search(query, _NEAREST)[1][0], _search_with_numpy(rows, query), 0)
    seconds = measure(lambda: index.search(query, _NEAREST))
    row = _bandwidth_row(bench, f"10 nearest of {count:,} fingerprints", seconds, rows.nbytes, target)
    if not bench.on_gpu and bench.has_peer("numpy"):
        row.peers["NumPy, in blocks of bytes"] = measure(lambda: _search_with_numpy(rows, query))
        row.peers["NumPy, one expression"] = measure(
            lambda: np.argpartition(np.abs(rows.astype(np.int16) - query).sum(axis=1), _NEAREST)
        )
    return row


def _time_distances(bench: Bench, dtype: Any) -> Row:
    positions = bench.structures["DHFR"].positions[: None if bench.on_cuda else 5000]
    force = od.DensityForce()
    context = bench.observe(force, positions)
    last = pdist(positions[-2000:])
    require_close(
        "SciPy", force.getDistances(context, od.countPairs(len(positions)) - len(last), dtype=dtype), last, 1e-5
    )
    seconds = measure(lambda: force.getDistances(context, dtype=dtype, device=bench.on_cuda))
    size = od.countPairs(len(positions)) * np.dtype(dtype).itemsize
    name = f"Packed distances of {len(positions):,} atoms, {np.dtype(dtype)}"
    row = _bandwidth_row(bench, name + (", on the device" if bench.on_cuda else ""), seconds, size, size / 2e12)
    if not bench.on_gpu and bench.has_peer("scipy"):
        row.peers["SciPy pdist, float64"] = measure(lambda: pdist(positions))
    return row


def _time_triplets(bench: Bench, dtype: Any) -> Row:
    values = np.random.default_rng(0).random(1000 if bench.on_cuda else 400).astype(dtype)
    require_close("NumPy", bench.analyzer.tripletSums(values, count=len(values)), 2 * values[0] + values, 0)
    seconds = measure(lambda: bench.analyzer.tripletSums(values, device=bench.on_cuda))
    size = od.countTriplets(len(values)) * values.itemsize
    name = f"Triplet sums of {len(values):,} values, {values.dtype}"
    return _bandwidth_row(bench, name + (", on the device" if bench.on_cuda else ""), seconds, size, size / 2e12)


def run(bench: Bench) -> Iterator[Row]:
    """All are limited by memory."""
    yield _time_search(bench, 100_000, 120e-6)
    yield _time_search(bench, 1_000_000, 1_000_000 * _ROW_LENGTH / 2.3e12)
    for dtype in (np.float32, np.float64):
        yield _time_distances(bench, dtype)
        yield _time_triplets(bench, dtype)
