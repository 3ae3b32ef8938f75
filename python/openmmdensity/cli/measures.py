"""--measure and the parameters of each measure."""

import argparse
import inspect
import re

from .._inputs import InputError
from ..measure import Measure
from . import options

_MEASURES = ("distanceProduct", "distanceSum", "inverseSquare", "coordination", "gaussian", "custom")
_PARAMETERS = {
    "lengthUnit": (float, "NM", "distanceProduct: what each distance is divided by (default: 1)"),
    "r0": (float, "NM", "coordination: the scale of the switching function"),
    "n": (int, "N", "coordination: the numerator's power (default: 6)"),
    "m": (int, "N", "coordination: the denominator's power (default: 12)"),
    "d0": (float, "NM", "coordination: where the switching starts (default: 0)"),
    "cutoff": (float, "NM", "coordination, custom: the distance from which nothing counts"),
    "sigma": (float, "X", "gaussian: the width as a multiple of the radius (default: 0.93)"),
    "exponent": (float, "X", "gaussian: the steepness (default: 1)"),
    "expression": (str, "TEXT", "custom: an OpenMM expression in r, such as 'exp(-r/0.3)'"),
}


def _flag(parameter: str) -> str:
    return "--" + re.sub("[A-Z]", r"-\g<0>", parameter).lower()


def _measure_name(text: str) -> str:
    return {name.lower(): name for name in _MEASURES}.get(re.sub("[-_]", "", text).lower(), text)


def add_measure(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    """Adds --measure and every measure's parameters, and returns their group."""
    group = parser.add_argument_group("measure")
    group.add_argument(
        "--measure",
        type=_measure_name,
        choices=_MEASURES,
        default=_MEASURES[0],
        metavar="NAME",
        help=f"{', '.join(_MEASURES)} (default: the first)",
    )
    for name, (kind, metavar, text) in _PARAMETERS.items():
        group.add_argument(_flag(name), dest=name, type=kind, metavar=metavar, help=text)
    options.add_radius(group)
    return group


def make_measure(args: argparse.Namespace) -> Measure:
    """The Measure of `add_measure`."""
    factory = getattr(Measure, args.measure)
    known = inspect.signature(factory).parameters
    given = {name: getattr(args, name) for name in _PARAMETERS if getattr(args, name) is not None}
    for name in _PARAMETERS:
        if name in given and name not in known:
            takes = ", ".join(map(_flag, known)) or "none"
            raise InputError(f"{_flag(name)} is not a parameter of --measure {args.measure}, which takes {takes}")
        if name in known and name not in given and known[name].default is inspect.Parameter.empty:
            raise InputError(f"--measure {args.measure} needs {_flag(name)}")
    measure: Measure = factory(**given)
    return measure
