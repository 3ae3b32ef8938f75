"""--measure and the parameters of each measure."""

import argparse
import re

from ..core.inputs import InputError
from ..core.measure import MEASURE_TYPES, Measure, Parameter
from . import options

_MEASURES = tuple(MEASURE_TYPES)
#: How each type of parameter is read, and what --help calls its value.
_VALUES = {"length": (float, "NM"), "number": (float, "X"), "integer": (int, "N"), "text": (str, "TEXT")}


def _list_parameters() -> dict[str, tuple[Parameter, list[str]]]:
    """Each parameter by its name, with the measures that take it."""
    parameters: dict[str, tuple[Parameter, list[str]]] = {}
    for measure in MEASURE_TYPES.values():
        for parameter in measure.parameters:
            parameters.setdefault(parameter.name, (parameter, []))[1].append(measure.name)
    return parameters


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
    for name, (parameter, measures) in _list_parameters().items():
        default = "" if parameter.default is None else f" (default: {parameter.default:g})"
        text = f"{', '.join(measures)}: {parameter.description}{default}"
        if parameter.type == "flag":
            group.add_argument(_flag(name), dest=name, action="store_const", const=True, help=text)
        else:
            kind, metavar = _VALUES[parameter.type]
            group.add_argument(_flag(name), dest=name, type=kind, metavar=metavar, help=text)
    text = "multiply each source's term by its 'mass' or 'charge', or by its number in a text or .npy file"
    group.add_argument("--weights", metavar="NAME|FILE", help=text)
    options.add_radius(group)
    return group


def make_measure(args: argparse.Namespace) -> Measure:
    """The Measure of `add_measure`."""
    known = {parameter.name: parameter for parameter in MEASURE_TYPES[args.measure].parameters}
    given = {name: getattr(args, name) for name in _list_parameters() if getattr(args, name) is not None}
    for name in sorted(given.keys() - known.keys()):
        takes = ", ".join(map(_flag, known)) or "none"
        raise InputError(f"{_flag(name)} is not a parameter of --measure {args.measure}, which takes {takes}")
    for name, parameter in known.items():
        if name not in given and parameter.default is None and not parameter.is_optional:
            raise InputError(f"--measure {args.measure} needs {_flag(name)}")
    measure: Measure = getattr(Measure, args.measure)(**given)
    return measure
