"""The options that describe a measure: its name and parameters, and the radii and weights of the atoms."""

import argparse
import os
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..core.inputs import Floats, InputError, Length, Lengths, PathLike, as_atom_values, as_lengths
from ..core.measure import MEASURE_TYPES, Measure, Parameter
from ..running.options import Flag, option, spell_flag
from ..running.selection import Selection
from ..running.sources import Source
from ..trajectory.radii import radii_of_structure

#: A radius for every atom of the structure, or additions to the table of elements.
Radii: TypeAlias = Lengths | Mapping[str, Length] | None
#: "mass" or "charge" for those of the structure, a number for every atom, or a file of such numbers.
Weights: TypeAlias = ArrayLike | PathLike

_METAVARS = {"length": "NM", "number": "X", "integer": "N", "text": "TEXT", "flag": ""}


def measure_option() -> Measure | None:
    """The option for a Measure, which on the command line is its name and its parameters."""
    parameters: dict[str, tuple[Parameter, list[str]]] = {}
    for measure in MEASURE_TYPES.values():
        for parameter in measure.parameters:
            parameters.setdefault(parameter.name, (parameter, []))[1].append(measure.name)
    names = {name.lower(): name for name in MEASURE_TYPES}
    spelled = {"type": lambda text: names.get(re.sub("[-_]", "", text).lower(), text), "choices": list(MEASURE_TYPES)}
    flags = [
        Flag(
            "--measure",
            f"{', '.join(MEASURE_TYPES)}. The first is the default; the first three have no images unasked",
            "NAME",
            "measure",
            spelled,
        )
    ]
    for name, (parameter, measures) in parameters.items():
        default = "" if parameter.default is None else f" (default: {parameter.default:g})"
        text = f"{', '.join(measures)}: {parameter.description}{default}"
        flags.append(Flag(spell_flag(name), text, _METAVARS[parameter.type], name))
    return option(
        None, "what is added up for each atom: by default the distance product", flags=flags, convert=_make_measure
    )


def _make_measure(given: dict[str, Any]) -> Measure:
    kind = given.pop("measure", next(iter(MEASURE_TYPES)))
    known = {parameter.name: parameter for parameter in MEASURE_TYPES[kind].parameters}
    for name in sorted(given.keys() - known.keys()):
        takes = ", ".join(map(spell_flag, known)) or "none"
        raise InputError(f"{spell_flag(name)} is not a parameter of --measure {kind}, which takes {takes}")
    for name, parameter in known.items():
        if name not in given and parameter.default is None and not parameter.is_optional:
            raise InputError(f"--measure {kind} needs {spell_flag(name)}")
    measure: Measure = getattr(Measure, kind)(**given)
    return measure


def radii_option(python: str = "It is a dict of those, or a radius for every atom of the structure.") -> Any:
    """The option for radii that add to the table of elements, or change it."""
    flag = Flag("--radius", "add to or change the elements' radii, as in Gd=0.24; repeatable", "ELEMENT=NM")
    flags = [flag._replace(more={"action": "append", "type": _parse_radius})]
    return option(
        None, "radii in nm that add to the table of elements or change it", python=python, flags=flags, convert=dict
    )


def _parse_radius(text: str) -> tuple[str, float]:
    """What --radius takes."""
    element, _, radius = text.partition("=")
    try:
        return element, float(radius)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected an element and nm, as in Gd=0.24, got '{text}'") from None


def add_radii(selection: Selection, source: Source, measure: Measure, radii: Radii) -> None:
    """Gives a selection its radii, if the measure uses them."""
    kind, count = MEASURE_TYPES[measure.name], len(source.structure)
    if not kind.uses_radii:
        if radii is not None:
            first, *others = (name for name, kind in MEASURE_TYPES.items() if kind.uses_radii)
            raise InputError(
                f"only the measure {first} uses radii, along with {' and '.join(others)}; {measure.name} does not"
            )
        return
    if radii is None or isinstance(radii, Mapping):
        sized = selection.list_possible("sources")  # No other atom needs a radius.
        sized = np.union1d(sized, selection.list_possible("particles")) if kind.is_area else sized
        found: Floats = np.zeros(count)
        found[sized] = radii_of_structure(source.structure, sized, radii)
    elif (found := as_lengths("radii", radii)).shape != (count,):
        raise InputError(f"radii must have {count} entries, got shape {found.shape}")
    selection.per_atom["radii"] = found


def find_weights(selection: Selection, source: Source, weights: Weights) -> Floats:
    """A weight for every atom of the structure."""
    structure, sources = source.structure, selection.list_possible("sources")
    if isinstance(weights, str) and weights in ("mass", "charge"):
        values = np.asarray(structure.masses if weights == "mass" else structure.column("charges", 0.0), np.float64)
        is_unknown = np.isnan(values[sources])
        if is_unknown.any() or not values[sources].any():
            which = (
                structure.name_atom(sources[is_unknown][0]) if 0 < is_unknown.sum() < len(sources) else "the sources"
            )
            raise InputError(
                f"the structure gives {which} no {weights} to use as weights; use a topology such as a PSF, prmtop or "
                "TPR file, or give a file of numbers as weights=..."
            )
        return np.nan_to_num(values)
    values = _read(weights) if isinstance(weights, str | os.PathLike) else as_atom_values("weights", weights)
    if len(values) != len(structure):
        raise InputError(
            f"weights must have one number for each of the structure's {len(structure)} atoms, got {len(values)}"
        )
    for atom in np.flatnonzero(~np.isfinite(values))[:1]:
        raise InputError(f"weights must be finite, got {values[atom]} for atom {atom}")
    return values


def _read(path: PathLike) -> Floats:
    if not os.path.isfile(path):
        raise InputError(f"weights must be 'mass', 'charge' or a file of numbers, and there is no file '{path}'")
    try:
        is_array = os.fspath(path).lower().endswith(".npy")
        return as_atom_values("weights", np.load(path) if is_array else np.loadtxt(path, ndmin=1, encoding="utf-8-sig"))
    except (ValueError, EOFError) as error:
        raise InputError(
            f"cannot read weights from {path}, which must hold one number for each atom: {error}"
        ) from None
