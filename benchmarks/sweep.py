"""Times every query on seeded shapes and sizes, and prints each against a uniform gas of as many atoms.

A case's slowdown is its time over that of the uniform gas. If it has more pairs within the cutoff, that is divided by
how many times more, so it compares the time for each pair or for each atom, whichever the case has more of. On CUDA
results stay on the device, and with CuPy the positions start there.
"""

import argparse
import functools
import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from harness import Bench
from lists import place
from structures import WATER_DENSITY, make_gas

import openmmdensity as od

#: In nm. The uniform gas has 38 neighbors within it.
_CUTOFF = 0.45
_RADIUS = 0.15
_SIZES = (100, 1000, 10_000, 100_000, 1_000_000)
#: Queries with a cutoff leave out a case that has more pairs.
_MOST_PAIRS = 1e8
_SAMPLED_ROWS = 128
#: A call is repeated for this long, and at most this often. The least time counts.
_TIMED_SECONDS, _MOST_CALLS = 0.02, 10
_SLOW = 3

Call = Callable[[], object]


@dataclass
class Shape:
    """Positions, and the other arguments that make them a case."""

    positions: Any
    #: `box` and `systems`.
    space: dict[str, Any] = field(default_factory=dict)
    #: `particles` and `sources`.
    atoms: dict[str, Any] = field(default_factory=dict)
    #: The radius of atom 0, if it is larger than the others. Only queries that know of sizes take such a shape.
    large: float | None = None
    #: Whether the cutoff is more than half of a box.
    is_thin: bool = False


def _random() -> np.random.Generator:
    return np.random.default_rng(0)


def _gas(count: int, proportions: tuple[float, ...] = (1, 1, 1), density: float = WATER_DENSITY) -> Shape:
    positions, box = make_gas(count, proportions, density)
    return Shape(positions, {"box": box})


def _rod(count: int, width: float) -> Shape:
    return _gas(count, (width, width, count / WATER_DENSITY / width**2))


def _slab(count: int) -> Shape:
    side = (count / WATER_DENSITY / 0.5) ** 0.5
    slab = _gas(count, (side, side, 0.5))
    slab.space["box"][2, 2] = 10
    return slab


def _skewed(count: int) -> Shape:
    positions, box = make_gas(count)
    skewed = np.array([[1, 0, 0], [0.5, 1, 0], [-0.5, 0.5, 1]]) @ box
    return Shape(positions / box.diagonal() @ skewed, {"box": skewed})


def _cloud(count: int) -> Shape:
    """Student's t with 2 degrees of freedom, scaled so that the mean atom is in the density of water."""
    return Shape(_random().standard_t(2, (count, 3)) * 0.208 * (count / WATER_DENSITY) ** (1 / 3))


def _droplets(count: int, size: int = 100) -> Shape:
    centres, box = make_gas(-(-count // size), density=1e-3)
    return Shape(np.repeat(centres, size, 0)[:count] + _random().normal(0, 0.28, (count, 3)), {"box": box})


def make_far_groups(count: int) -> Shape:
    """Two cubes, of which the second is moved by 100 nm along each axis."""
    half = _random().random((count, 3)) * (count / 2 / WATER_DENSITY) ** (1 / 3)
    return Shape(half + 100 * (np.arange(count) >= count // 2)[:, None])


def _outlier(count: int) -> Shape:
    positions, _ = make_gas(count)
    positions[0] = 1e5
    return Shape(positions)


def _lattice(count: int) -> Shape:
    """The cutoff is twice the spacing, so that many pairs lie right at it."""
    side = int(np.ceil(count ** (1 / 3) - 1e-9))
    sites = np.indices((side,) * 3).reshape(3, -1).T[:count]
    return Shape(sites * _CUTOFF / 2, {"box": side * _CUTOFF / 2 * np.eye(3)})


def _coincident(count: int) -> Shape:
    shape = _gas(count)
    shape.positions[::2] = shape.positions[0]
    return shape


def _piles(count: int, size: int = 100) -> Shape:
    shape = _gas(count)
    return replace(shape, positions=shape.positions[np.arange(count) // size])


def _far_sources(count: int) -> Shape:
    particles, sources = np.split(np.arange(count, dtype=np.int32), [count // 2])
    return replace(make_far_groups(count), atoms={"particles": particles, "sources": sources})


def make_cells(sizes: Any, density: float = 70) -> Shape:
    """A ragged batch of cubic cells with these numbers of atoms."""
    edges = (sizes / density) ** (1 / 3)
    positions = _random().random((sizes.sum(), 3)) * np.repeat(edges, sizes)[:, None]
    space = {"box": edges[:, None, None] * np.eye(3), "systems": np.append(0, np.cumsum(sizes))}
    return Shape(positions, space, is_thin=edges.min() <= 2 * _CUTOFF)


def _draw_sizes(count: int, least: int, most: int) -> Any:
    """Sizes that add up to the count. The last may be larger than the most."""
    ends = np.cumsum(_random().integers(least, most + 1, count // least + 1))
    return np.diff(ends[ends <= count - least], prepend=0, append=count)


def _select(count: int, few: str, many: str) -> Shape:
    everything = np.arange(count, dtype=np.int32)
    return replace(_gas(count), atoms={few: everything[:10], many: everything})


def _large_atom(count: int) -> Shape:
    positions, box = make_gas(count)
    return Shape(positions, large=box[0, 0] / 2)


SHAPES: dict[str, Callable[[int], Shape]] = {
    "uniform": _gas,
    "skewed": _skewed,
    "dilute": lambda count: _gas(count, density=0.1),
    "clustered": _cloud,
    "droplets": _droplets,
    "slab": _slab,
    "line": lambda count: Shape(_rod(count, 0.3).positions),
    "diagonal": lambda count: Shape(_random().random((count, 4)) @ np.vstack([0.2 * np.eye(3), [count / 70] * 3])),
    "thin-box": lambda count: replace(_rod(count, 0.35), is_thin=True),
    "far-apart": make_far_groups,
    "outlier": _outlier,
    "lattice": _lattice,
    "coincident": _coincident,
    "piles": _piles,
    "far-sources": _far_sources,
    "tiny-cells": lambda count: make_cells(_draw_sizes(count, 2, 40)),
    "small-cells": lambda count: make_cells(_draw_sizes(count, 100, 400), WATER_DENSITY),
    "mixed-cells": lambda count: make_cells(np.append(count // 2, _draw_sizes(count - count // 2, 2, 40))),
    "few-rows": lambda count: _select(count, "particles", "sources"),
    "few-sources": lambda count: _select(count, "sources", "particles"),
    "large-atom": _large_atom,
}


class Case:
    """A shape as the queries take it. Each query gives its call, or None if it has no meaning for the shape."""

    def __init__(self, bench: Bench, shape: Shape) -> None:
        self._bench, self._shape, self._count = bench, shape, len(shape.positions)
        self._positions = place(bench, shape.positions.astype(np.float32))
        self._keywords = shape.space | shape.atoms
        #: Areas and statistics check their boxes on the host.
        self._placed = self._keywords | ({"box": place(bench, shape.space["box"])} if "systems" in shape.space else {})

    @functools.cached_property
    def pairs(self) -> float:
        """An estimate of the number within the cutoff."""
        everything = np.arange(self._count, dtype=np.int32)
        rows = self._shape.atoms.get("particles", everything)
        sample = np.sort(_random().choice(rows, min(len(rows), _SAMPLED_ROWS), replace=False))
        keywords = {"sources": everything} | self._keywords | {"particles": sample}
        found = self._bench.analyzer.neighbors(self._positions, _CUTOFF, device=self._bench.on_cuda, **keywords)
        return len(found) * len(rows) / len(sample)

    def _bind(self, method: str, *arguments: Any, **keywords: Any) -> Call:
        """Every other call gets the mirror image, so that nothing is gained by keeping pairs."""
        query, frames = getattr(self._bench.analyzer, method), itertools.cycle([self._positions, -self._positions])
        return lambda: query(next(frames), *arguments, **keywords)

    def _bind_on_device(self, method: str, *arguments: Any, **keywords: Any) -> Call | None:
        if self._shape.large is not None and not keywords.keys() & {"radii", "types"}:
            return None
        return self._bind(method, *arguments, device=self._bench.on_cuda, **self._placed | keywords)

    def neighbors(self, **fields: bool) -> Call | None:
        """A list with one cutoff."""
        return self._bind_on_device("neighbors", _CUTOFF, **fields)

    def typed(self) -> Call | None:
        """A list in which atom 0 has a type and a cutoff of its own."""
        reach = self._shape.large or _CUTOFF
        types = (np.arange(self._count) == 0).astype(np.int32)
        return self._bind_on_device("neighbors", [[_CUTOFF, reach], [reach, reach]], types=types)

    def nearest(self) -> Call | None:
        """The 12 nearest."""
        return self._bind_on_device("nearest", 12)

    def product(self, periodic: bool) -> Call | None:
        """The distance product, in the shape's box or without it."""
        if periodic and "box" not in self._shape.space:
            return None
        return self._bind_on_device("density", **{} if periodic else {"box": None})

    def density(self, measure: od.Measure) -> Call | None:
        """A measure that needs no radii."""
        return self._bind_on_device("density", measure)

    def sized(self, measure: od.Measure) -> Call | None:
        """A measure of radii."""
        radii = np.append(self._shape.large or _RADIUS, np.full(self._count - 1, _RADIUS))
        return self._bind_on_device("density", measure, radii=radii, **self._keywords)

    def rdf(self) -> Call | None:
        """A shape without a box gets one that holds it."""
        if self._shape.is_thin or self._shape.large:
            return None
        box = np.diag(np.ptp(self._shape.positions, axis=0) + 3 * _CUTOFF)
        return self._bind("rdf", _CUTOFF, **{"box": box} | self._keywords)

    def contacts(self) -> Call | None:
        """The atoms fall into at most 1,000 groups."""
        groups = (np.arange(self._count) // 10 % 1000).astype(np.int32)
        return None if self._shape.large else self._bind("contacts", _CUTOFF, groups, **self._keywords)

    def hydrogen_bonds(self) -> Call | None:
        """Each atom is an acceptor, and a donor with one more atom as its hydrogen."""
        if self._shape.large or "systems" in self._shape.space:
            return None
        hydrogens = self._shape.positions + np.float32([0.06, 0.06, 0.05])
        positions = place(self._bench, np.concatenate([self._shape.positions, hydrogens], dtype=np.float32))
        everything = np.arange(self._count, dtype=np.int32)
        heavy, acceptors = (self._shape.atoms.get(name, everything) for name in ("particles", "sources"))
        donors = np.column_stack([heavy, heavy + self._count])
        return lambda: self._bench.analyzer.hydrogenBonds(positions, donors, acceptors, **self._shape.space)


QUERIES: dict[str, Callable[[Case], Call | None]] = {
    "list": Case.neighbors,
    "shifts": lambda case: case.neighbors(shifts=True),
    "types": Case.typed,
    "nearest": Case.nearest,
    "product": lambda case: case.product(False),
    "box-product": lambda case: case.product(True),
    "coordination": lambda case: case.density(od.Measure.coordination(0.3, cutoff=_CUTOFF)),
    "gaussian": lambda case: case.sized(od.Measure.gaussian()),
    "formula": lambda case: case.density(od.Measure.formula("sqrt(1+sum(exp(-r)))", _CUTOFF)),
    "area": lambda case: case.sized(od.Measure.surfaceArea(points=100)),
    "rdf": Case.rdf,
    "contacts": Case.contacts,
    "hbonds": Case.hydrogen_bonds,
}
_WITHOUT_CUTOFF = {"nearest", "product", "box-product"}


def _time(call: Call, limit: float) -> float:
    """The least time of a few calls. If the first takes more than `limit` seconds, it is the only one."""
    times: list[float] = []
    while not times or (times[0] < limit and len(times) < _MOST_CALLS and sum(times[1:]) < _TIMED_SECONDS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def _predict(history: list[tuple[int, float]], size: int) -> float:
    """The time grows as it did in the last step, but at least with the size and at most with its square."""
    if not history:
        return 0
    (_, earlier), (last_size, last) = (history * 2)[-2:]
    return last * float(np.clip(last / earlier, size / last_size, (size / last_size) ** 2))


def sweep(
    bench: Bench, queries: list[str], shapes: list[str], sizes: list[int], limit: float
) -> Iterator[tuple[float, str]]:
    """The slowdown and the line of each case. One that would take more than `limit` seconds is left out."""
    histories: dict[tuple[str, str], list[tuple[int, float]]] = {}
    for size in sorted(sizes):
        uniform: dict[str, tuple[float, float]] = {}
        for shape in dict.fromkeys(["uniform", *shapes]):
            case = Case(bench, SHAPES[shape](size))
            for query in queries if shape == "uniform" else uniform:
                label, history = f"{query:<13}{shape:<12}{size:>10,}", histories.setdefault((query, shape), [])
                if _predict(history, size) > limit:
                    yield 0, f"{label}  left out: it would take {_predict(history, size):.1f} s"
                    continue
                pairs = 0 if query in _WITHOUT_CUTOFF else case.pairs
                if pairs > _MOST_PAIRS or (call := QUERIES[query](case)) is None:
                    continue
                # A slow first call may have compiled kernels or imported a module.
                seconds = _time(call, limit / 4 if history and not bench.on_gpu else np.inf)
                history.append((size, seconds))
                usual, usual_pairs = uniform.setdefault(query, (seconds, pairs))
                slowdown = seconds / usual / max(1, pairs / max(usual_pairs, 1))
                each_pair = f"{seconds / pairs * 1e9:,.3f}" if pairs else ""
                times = f"{seconds * 1e3:>11,.3f}{seconds / size * 1e9:>11,.1f}{each_pair:>14}"
                yield slowdown, f"{label}{times}{slowdown:>9.1f}"


def main() -> None:
    """Prints each case as it is timed, and then the slow ones, worst first."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", help="default: the fastest")
    parser.add_argument("--queries", nargs="+", choices=QUERIES, default=list(QUERIES))
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--sizes", nargs="+", type=int, default=_SIZES, help="numbers of atoms, from 100")
    parser.add_argument("--limit", type=float, help="the seconds that a call may take (default: 0.2 on a GPU, else 2)")
    args = parser.parse_args()
    if min(args.sizes) < min(_SIZES):
        parser.error(f"sizes must be at least {min(_SIZES)}")

    bench = Bench(args.platform, None, False)  # type: ignore[arg-type]
    limit = args.limit or (0.2 if bench.on_gpu else 2)
    header = f"{'query':<13}{'shape':<12}{'atoms':>10}{'ms':>11}{'ns/atom':>11}{'ns/pair':>14}{'slowdown':>9}"
    print(bench.analyzer, bench.analyzer.properties, "", header, sep="\n", flush=True)
    slow = []
    for slowdown, line in sweep(bench, args.queries, args.shapes, args.sizes, limit):
        print(line, flush=True)
        slow += [(slowdown, line)] if slowdown > _SLOW else []
    print("", f"{len(slow)} cases are more than {_SLOW} times slower than the uniform gas", sep="\n")
    print(*(line for _, line in sorted(slow, reverse=True)), sep="\n")


if __name__ == "__main__":
    main()
