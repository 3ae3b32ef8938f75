"""Time and memory against the number of particles, through the Analyzer, on random points as dense as water."""

import importlib.util
from collections.abc import Callable, Iterator
from typing import Any

from harness import Bench, Row, measure
from measures import COORDINATION
from product import DIRECT, INSTRUCTIONS_PER_PAIR
from structures import make_gas

import openmmdensity as od


def _free_device_memory() -> int:
    import cupy

    return int(cupy.cuda.runtime.memGetInfo()[0])


def _time_curve(bench: Bench, name: str, counts: list[int], job: Callable[..., Any]) -> Iterator[Row]:
    knows_memory = bench.on_cuda and importlib.util.find_spec("cupy")
    analyzer = od.Analyzer(bench.platform, bench.properties)
    free = _free_device_memory() if knows_memory else 0
    for count in counts:
        inputs = (analyzer, *make_gas(count))
        row = Row(f"{name}, {count:,} random points", measure(lambda inputs=inputs: job(*inputs)), curve=(name, count))
        if knows_memory:
            row.note = f"{(free - _free_device_memory()) / 1e6:,.0f} MB on the device"
        yield row


def run(bench: Bench) -> Iterator[Row]:
    """Positions come from NumPy. On CUDA, results stay on the device."""
    counts = [10**power for power in range(4, 8 if bench.on_gpu else 7)]
    device = bench.on_cuda
    yield from _time_curve(
        bench, "Neighbor list, 0.5 nm", counts, lambda a, x, box: a.neighbors(x, 0.5, box=box, device=device)
    )
    yield from _time_curve(
        bench, "Coordination, 0.9 nm", counts, lambda a, x, box: a.density(x, COORDINATION, box=box, device=device)
    )
    sizes = sorted([*counts, *(3 * count for count in counts[:-1])])
    yield from _time_curve(bench, "Distance product", sizes, lambda a, x, _: a.density(x, device=device))
    name = "Distance product, direct"
    for row in _time_curve(bench, name, sizes[:-2], lambda a, x, _: a.density(x, DIRECT, device=device)):
        row.floor = bench.floor(instructions=INSTRUCTIONS_PER_PAIR * row.curve[1] ** 2 / 2)
        yield row
