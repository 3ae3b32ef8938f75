"""The options that describe a measure: its name and parameters, the radii and weights of the atoms, and its names."""

import argparse
import os
import re
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
import openmm
from numpy.typing import ArrayLike, NDArray

from ..core.inputs import Floats, InputError, Length, Lengths, PathLike, as_atom_values, as_lengths, as_md_units
from ..core.measure import MEASURE_TYPES, Measure, Parameter, Parameters, plain_parameters
from ..running.options import Flag, option, spell_flag
from ..running.selection import Selection
from ..running.sources import Source
from ..trajectory.radii import radii_of_structure

#: A radius for every atom of the structure, or additions to the table of elements.
Radii: TypeAlias = Lengths | Mapping[str, Length] | None
#: "mass" or "charge" for those of the structure, a number for every atom, or a file of such numbers.
Weights: TypeAlias = ArrayLike | PathLike

_METAVARS = {"length": "NM", "number": "X", "integer": "N", "text": "TEXT", "flag": ""}
#: The arguments of each method of Measure, with those of the two that write a formula.
_ARGUMENTS = {name: kind.parameters for name, kind in MEASURE_TYPES.items()} | {
    "steinhardt": (
        Parameter("l", "integer", "the degree of the harmonics", None, False),
        Parameter("switch", "text", "what weighs a neighbor, such as 'CUBIC D_0=0.3 D_MAX=0.35'", None, False),
        Parameter("kind", "text", "own (the default), averaged or local", None, True),
    ),
    "environmentSimilarity": (
        Parameter("templates", "text", "text or .npy files of vectors in nm, separated by commas", None, False),
        Parameter("sigma", "length", "the width of each neighbor in nm", None, False),
        MEASURE_TYPES["formula"].parameters[-1],
    ),
}


def measure_option() -> Measure | None:
    """The option for a Measure, which on the command line is its name and its parameters."""
    metavars: dict[str, str] = {}
    meanings: dict[str, dict[str, list[str]]] = {}
    for measure, parameters in _ARGUMENTS.items():
        for name, kind, description, default, _ in parameters:
            metavars.setdefault(name, _METAVARS[kind])
            meaning = description + ("" if default is None else f" (default: {default:g})")
            meanings.setdefault(name, {}).setdefault(meaning, []).append(measure)
    names = {name.lower(): name for name in _ARGUMENTS}
    spelled = {"type": lambda text: names.get(re.sub("[-_]", "", text).lower(), text), "choices": list(_ARGUMENTS)}
    listed = f"{', '.join(_ARGUMENTS)}. The first is the default; the first three have no images unasked"
    flags = [Flag("--measure", listed, "NAME", "measure", spelled)]
    for name, users in meanings.items():
        text = "; ".join(f"{', '.join(measures)}: {meaning}" for meaning, measures in users.items())
        flags.append(Flag(spell_flag(name), text, metavars[name], name))
    return option(
        None, "what is added up for each atom: by default the distance product", flags=flags, convert=_make_measure
    )


def _make_measure(given: dict[str, Any]) -> Measure:
    kind = given.pop("measure", next(iter(MEASURE_TYPES)))
    known = {parameter.name: parameter for parameter in _ARGUMENTS[kind]}
    for name in sorted(given.keys() - known.keys()):
        takes = ", ".join(map(spell_flag, known)) or "none"
        raise InputError(f"{spell_flag(name)} is not a parameter of --measure {kind}, which takes {takes}")
    for name, parameter in known.items():
        if name not in given and parameter.default is None and not parameter.is_optional:
            raise InputError(f"--measure {kind} needs {spell_flag(name)}")
    if "templates" in given:
        given["templates"] = [_read("templates", path, 2) for path in given["templates"].split(",")]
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


def find_numbers(what: str, given: Weights, source: Source, needed: NDArray[Any]) -> Floats:
    """A weight or a parameter for every atom of the structure. The atoms that are not `needed` may lack a mass."""
    structure = source.structure
    if isinstance(given, str) and given in ("mass", "charge"):
        values = np.asarray(structure.masses if given == "mass" else structure.column("charges", 0.0), np.float64)
        is_unknown = np.isnan(values[needed])
        if is_unknown.any() or not values[needed].any():
            which = structure.name_atom(needed[is_unknown][0]) if 0 < is_unknown.sum() < len(needed) else "the sources"
            raise InputError(
                f"the structure gives {which} no {given} to use as {what}; use a topology such as a PSF, prmtop or "
                f"TPR file, or give a file of numbers{' as weights=...' * (what == 'weights')}"
            )
        return np.nan_to_num(values)
    if isinstance(given, str | os.PathLike) and not os.path.isfile(given):
        raise InputError(f"{what} must be 'mass', 'charge' or a file of numbers, and there is no file '{given}'")
    values = _read(what, given, 1) if isinstance(given, str | os.PathLike) else as_atom_values(what, given)
    if len(values) != len(structure):
        raise InputError(
            f"{what} must have one number for each of the structure's {len(structure)} atoms, got {len(values)}"
        )
    for atom in np.flatnonzero(~np.isfinite(values))[:1]:
        raise InputError(f"{what} must be finite, got {values[atom]} for atom {atom}")
    return values


def _read(what: str, path: PathLike, dimensions: Literal[1, 2]) -> Floats:
    try:
        is_array = os.fspath(path).lower().endswith(".npy")
        values = np.load(path) if is_array else np.loadtxt(path, ndmin=dimensions, encoding="utf-8-sig")
        return as_atom_values(what, values) if dimensions == 1 else as_lengths(what, values)
    except (ValueError, EOFError, OSError) as error:
        content = "one number for each atom" if dimensions == 1 else "rows of three numbers"
        raise InputError(f"cannot read {what} from {path}, which must hold {content}: {error}") from None


def parameters_option() -> Any:
    """The option for the names that a formula uses."""
    text = "a name that a formula uses: a number, or for each atom 'mass', 'charge' or a text or .npy file; repeatable"
    flags = [Flag("--parameter", text, "NAME=VALUE", more={"action": "append", "type": _parse_parameter})]
    python = "Each may also be a number for every atom, or one of OpenMM's tabulated functions."
    return option(None, "the names that a formula uses, as a dict", python=python, flags=flags, convert=dict)


def _parse_parameter(text: str) -> tuple[str, float | str]:
    """What --parameter takes."""
    name, _, value = text.partition("=")
    if not value:
        raise argparse.ArgumentTypeError(f"expected a name and its value, as in k=2 or q=charge, got '{text}'")
    try:
        return name, float(value)
    except ValueError:
        return name, value


class FormulaParameters:
    """A formula's parameters for a whole structure. Indexed by some atoms, it gives those for an Analyzer of them."""

    def __init__(self, parameters: Parameters, source: Source, needed: NDArray[Any]) -> None:
        self.files = [each for each in parameters.values() if isinstance(each, str | os.PathLike)]
        self._values = plain_parameters(
            {
                name: find_numbers(f"the parameter '{name}'", value, source, needed)
                if isinstance(value, str | os.PathLike) or np.ndim(as_md_units(value))
                else value
                for name, value in parameters.items()
            }
        )

    def __getitem__(self, atoms: NDArray[Any] | slice) -> Parameters:
        return {name: each[atoms] if isinstance(each, np.ndarray) else each for name, each in self._values.items()}


def describe_parameters(parameters: Parameters, group: str = "parameters") -> dict[str, NDArray[Any]]:
    """The constants of a result file. A tabulated function is its XML."""
    return {
        f"{group}/{name}": np.atleast_1d(
            openmm.XmlSerializer.serialize(value) if isinstance(value, openmm.TabulatedFunction) else value
        )
        for name, value in parameters.items()
    }
