"""Comparing every platform and precision with Reference, on the user's own input."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import openmm

from ..core.analyzer import Analyzer
from ..core.inputs import Floats, InputError
from ..core.measure import MEASURE_TYPES, Measure
from ..core.neighborlist import NeighborList
from ..core.platforms import name_target, try_platforms
from . import DensityForce, NeighborListForce

# The documented bounds in single and in double precision.
_PRODUCT_BOUNDS = 5e-7, 1e-12
_WEIGHTED_PRODUCT_BOUNDS = (2e-6, 4e-12)
_RELATIVE_BOUNDS = 5e-5, 1e-11


class ValidationError(openmm.OpenMMException):  # type: ignore[misc]
    """A result is further from Reference's than the documented bound."""


class Check(NamedTuple):
    """One comparison with Reference."""

    #: The platform and precision.
    target: str
    #: What `error` measures.
    quantity: str
    error: float
    bound: float

    @property
    def passed(self) -> bool:
        """Whether the error is within the bound."""
        return self.error <= self.bound


class Comparison:
    """Something to compute, with Reference's answer, and how to measure the distance from that."""

    def __init__(
        self,
        quantity: str,
        bounds: tuple[float, float],
        compute: Callable[[Analyzer], Any],
        error: Callable[[Any, Any], float],
    ) -> None:
        self.compute = compute
        self._quantity, self._bounds, self._error = quantity, bounds, error
        self._expected = compute(Analyzer("Reference"))

    def check(self, target: str, is_double: bool, result: Any) -> Check:
        """Compares a result with Reference's."""
        return Check(target, self._quantity, self._error(result, self._expected), self._bounds[is_double])


def compare_density(positions: Any, measure: Measure, **options: Any) -> Comparison:
    """The Comparison of ``Analyzer.density``."""
    is_product = MEASURE_TYPES[measure.name].is_log_product
    chosen = [options[name] for name in ("sources", "particles") if options.get(name) is not None]
    weights = options.get("weights")
    sizes = np.ones(np.shape(positions)[-2]) if weights is None else np.abs(weights)
    sources = (sizes[np.asarray(chosen[0], np.intp)] if chosen else sizes).sum()
    # Weights of both signs cancel, so the bound goes by the values that their sizes would give.
    unsigned = None
    if weights is not None and not is_product:
        changed: dict[str, Any] = {**options, "weights": sizes}
        unsigned = Analyzer("Reference").density(positions, measure, **changed)
    bounds = _RELATIVE_BOUNDS if not is_product else _PRODUCT_BOUNDS if weights is None else _WEIGHTED_PRODUCT_BOUNDS

    def error(values: Floats, expected: Floats) -> float:
        if values.shape != expected.shape:
            return np.inf
        differ = values != expected  # Equal infinities are no error.
        largest = np.abs(values[differ] - expected[differ]).max(initial=0)
        scales = expected if unsigned is None else unsigned
        scale = sources if is_product else np.abs(scales[np.isfinite(scales)]).max(initial=0)
        return float(largest / (scale or 1))

    return Comparison(
        f"{measure.name}, {'for each source' if is_product else 'relative'}",
        bounds,
        lambda analyzer: analyzer.density(positions, measure, **options),
        error,
    )


def compare_neighbors(positions: Any, cutoff: float | Floats, parameters: object = None, **options: Any) -> Comparison:
    """The Comparison of ``Analyzer.neighbors``, for a stack of frames. It has no use for ``parameters``."""
    return Comparison(
        "neighbors, rows that differ",
        (0, 0),
        lambda analyzer: analyzer.neighbors(positions, cutoff, shifts=True, **options),
        lambda lists, expected: sum(map(_count_different_rows, lists, expected)),
    )


def _count_different_rows(found: NeighborList, expected: NeighborList) -> int:
    def rows(neighbors: NeighborList) -> list[Any]:
        return np.split(np.column_stack([neighbors.indices, np.asarray(neighbors.shifts)]), neighbors.offsets[1:-1])

    if len(found.offsets) != len(expected.offsets):
        return max(len(found.offsets), len(expected.offsets)) - 1
    return sum(not np.array_equal(*pair) for pair in zip(rows(found), rows(expected), strict=True))


def check_platforms(
    comparisons: Sequence[Comparison], wanted: Callable[[str, str | None], bool] = lambda *_: True
) -> Iterator[Check]:
    """Runs the comparisons on each wanted platform and precision but Reference. It prints those that it cannot open."""
    for platform, precision, analyzer in try_platforms(wanted):
        target = name_target(platform, precision)
        if platform == "Reference":
            continue
        if isinstance(analyzer, str):
            print(f"{target} is not available: {analyzer}")
            continue
        for comparison in comparisons:
            yield comparison.check(target, precision == "double", comparison.compute(analyzer))


def print_checks(checks: Iterable[Check]) -> list[Check]:
    """Prints a table of checks as they come, and returns them."""
    row = "{:24}{:36}{:>9}{:>9}  {}"
    print(row.format("platform", "error against Reference", "found", "bound", "").rstrip())
    done = []
    for check in checks:
        verdict = "ok" if check.passed else "FAILED"
        print(row.format(check.target, check.quantity, f"{check.error:.2g}", f"{check.bound:g}", verdict), flush=True)
        done.append(check)
    return done


def require_passed(checks: Sequence[Check]) -> None:
    """Raises ValidationError if any check has failed."""
    failures = [f"{c.target} ({c.quantity}: {c.error:.2g} > {c.bound:g})" for c in checks if not c.passed]
    if failures:
        raise ValidationError(f"the documented accuracy is missed by {', '.join(failures)}")


def validate(context: openmm.Context, force: openmm.Force) -> list[Check]:
    """Compares a Force with Reference, at the Context's current positions.

    It checks the Force in this Context, then the same calculation on every available platform and precision, and
    prints the errors beside the documented bounds.

    Parameters
    ----------
    context : openmm.Context
        One whose System has the Force, be it inside a CustomCVForce, an ATMForce or Metadynamics.
    force : DensityForce or NeighborListForce
        It may be a plain Force, as from ``System.getForce``.

    Returns
    -------
    list of Check
        Each has the ``target``, the ``quantity``, its ``error`` and its ``bound``.

    Raises
    ------
    ValidationError
        If a bound is exceeded, as it is when the Force has changed and the Context has not been updated.
    InputError
        If ``force`` is of another class.
    """
    kinds = [kind for kind in (DensityForce, NeighborListForce) if kind.isinstance(force)]
    if not kinds:
        raise InputError(f"force must be a DensityForce or a NeighborListForce, got {type(force).__name__}")
    force = kinds[0].cast(force)
    state = context.getState(positions=True)
    positions = state.getPositions(asNumpy=True)._value
    options = {"particles": force.getParticles(), "sources": force.getSources(), "groups": force.getGroups()}
    options["box"] = state.getPeriodicBoxVectors(asNumpy=True) if force._is_periodic_in(context) else None
    result: Floats | list[NeighborList]
    if isinstance(force, DensityForce):
        result = force.getValues(context)
        parameters = force._list_formula_parameters()
        parameters |= {name: context.getParameter(name) for name in parameters.keys() & force.getGlobalParameters()}
        options |= {"radii": force.getRadii(), "weights": force.getWeights(), "parameters": parameters}
        comparison = compare_density(positions, force.getMeasure(), **options)
    else:
        result = [force.getNeighbors(context, shifts=True)]
        options |= {"types": force.getTypes(), "half": force.getHalf()}
        comparison = compare_neighbors(positions[None], force.getCutoff(), **options)

    platform = context.getPlatform()
    precision = platform.getPropertyValue(context, "Precision") if "Precision" in platform.getPropertyNames() else None
    is_double = precision == "double" or platform.getName() == "Reference"
    own = comparison.check(f"Context, {name_target(platform.getName(), precision)}", is_double, result)
    checks = print_checks([own, *check_platforms([comparison])])
    require_passed(checks)
    return checks
