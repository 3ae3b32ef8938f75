"""What a density adds up."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import openmm

from .._binary import swig
from .inputs import InputError, Length, Lengths, as_atom_values, as_integer, as_length, as_lengths, as_md_units

#: A formula's names: a number for a global parameter, a number for every atom, or one of OpenMM's tabulated functions.
Parameters = Mapping[str, Any]


class Parameter(NamedTuple):
    """An argument of a measure's static method."""

    name: str
    #: "length", "number", "integer", "text" or "flag".
    type: str
    description: str
    default: float | None
    is_optional: bool


class MeasureType(NamedTuple):
    """What the file of a measure in openmmapi/measures says of it."""

    name: str
    #: For the axis of a plot.
    label: str
    unit: str
    #: Whether a value is the sum of ln(r / lengthUnit).
    is_log_product: bool
    uses_radii: bool
    takes_weights: bool
    #: Whether a value is an area of the particle's own sphere, so that it needs a radius.
    is_area: bool
    #: Whether it is by default without periodic images, even in a bulk.
    keeps_molecules_whole: bool
    parameters: tuple[Parameter, ...]


def _list_types() -> dict[str, MeasureType]:
    kinds = "length", "number", "integer", "text", "flag"
    types = {}
    for name, label, unit, *flags, rows in swig.describeMeasures():
        parameters = [Parameter(key, kinds[kind], text, value, bool(free)) for key, kind, text, value, free in rows]
        types[name] = MeasureType._make([name, label, unit, *map(bool, flags), tuple(parameters)])
    return types


#: Every measure by its name. The first is the default.
MEASURE_TYPES: Mapping[str, MeasureType] = _list_types()


def _create(name: str, *arguments: Any) -> "Measure":
    """The measure of a static method's arguments, which may have units."""
    numbers: dict[str, float | None] = {}
    text = ""
    for parameter, value in zip(MEASURE_TYPES[name].parameters, arguments, strict=True):
        if parameter.type == "text":
            if not isinstance(value, str):
                raise InputError(f"{parameter.name} must be a string, got {value!r}")
            text = value
        elif parameter.type == "flag":
            if value not in (False, True):
                raise InputError(f"{parameter.name} must be True or False, got {value!r}")
            numbers[parameter.name] = float(value)
        elif value is None and parameter.is_optional:
            numbers[parameter.name] = None
        elif parameter.type == "number":
            numbers[parameter.name] = float(value)
        else:
            numbers[parameter.name] = {"length": as_length, "integer": as_integer}[parameter.type](
                parameter.name, value
            )
    return Measure(swig.Measure.fromArguments(name, numbers, text))


class Measure:
    """What a density adds up over the sources of a particle, which lie at distances r.

    Make one with a static method. Lengths are in nm, or Quantities. A bad argument raises an ``OpenMMException`` that
    names it.
    """

    def __init__(self, native: swig.Measure) -> None:
        self._native = native

    @staticmethod
    def distanceProduct(lengthUnit: Length = 1.0, direct: bool = False) -> "Measure":
        """The natural logarithm of the product of r / lengthUnit. A coincident source gives -inf.

        Parameters
        ----------
        lengthUnit
            What each distance is divided by.
        direct
            Whether to sum every pair directly. By default, large systems without periodicity are summed with a mesh,
            in linear time and within the same error bounds.
        """
        return _create("distanceProduct", lengthUnit, direct)

    @staticmethod
    def distanceSum(direct: bool = False) -> "Measure":
        """The sum of r, in nm.

        Parameters
        ----------
        direct
            As for `distanceProduct`.
        """
        return _create("distanceSum", direct)

    @staticmethod
    def inverseSquare(direct: bool = False) -> "Measure":
        """The sum of 1 / r^2, the weighted contact number, in 1/nm^2.

        Parameters
        ----------
        direct
            As for `distanceProduct`.
        """
        return _create("inverseSquare", direct)

    @staticmethod
    def coordination(r0: Length, n: int = 6, m: int = 12, d0: Length = 0.0, cutoff: Length | None = None) -> "Measure":
        """PLUMED's COORDINATION: (1 - x^n) / (1 - x^m) with x = (r - d0) / r0, stretched to reach 0 at the cutoff.

        Parameters
        ----------
        r0
            The scale of the switching function.
        n, m
            The powers, with 0 < n < m <= 64. The default m is 12 for any n, where PLUMED takes 2n: 16 for ``n=8``.
        d0
            A source within this distance counts 1.
        cutoff
            The distance from which nothing counts. By default d0 + r0 * 10^(5 / (m - n)).
        """
        return _create("coordination", r0, n, m, d0, cutoff)

    @staticmethod
    def switch(text: str) -> "Measure":
        """The sum of one of PLUMED's switching functions, with PLUMED's defaults and stretching.

        Parameters
        ----------
        text
            As in PLUMED's ``SWITCH={...}``, with lengths in nm: RATIONAL, EXP, GAUSSIAN, SMAP, CUBIC, TANH or COSINUS,
            and then its keywords, as in ``"EXP R_0=0.2 D_0=0.15 D_MAX=0.9"``. Without D_MAX all pairs are summed.
        """
        return _create("switch", text)

    @staticmethod
    def gaussian(sigma: float = 0.93, exponent: float = 1) -> "Measure":
        """1 - prod(1 - g), with g = exp(-(r^2 / (sigma R)^2)^exponent) and R the source's radius. It needs radii.

        Parameters
        ----------
        sigma
            The width of a source, as a multiple of its radius.
        exponent
            The steepness. A large one makes the sources hard spheres.
        """
        return _create("gaussian", sigma, exponent)

    @staticmethod
    def surfaceArea(probe: Length = 0.14, points: int = 960) -> "Measure":
        """The solvent-accessible area of each particle in nm^2, by Shrake and Rupley's method.

        It needs radii, counts every periodic image, and has no forces.

        Parameters
        ----------
        probe
            The radius of the solvent, which is added to that of every atom.
        points
            The test points on each atom's sphere, at most 2^20.
        """
        return _create("surfaceArea", probe, points)

    @staticmethod
    def custom(expression: str, cutoff: Length | None = None) -> "Measure":
        """The sum of any function of the distance: the `formula` ``sum(expression)``.

        Parameters
        ----------
        expression
            An OpenMM expression in ``r``, which is in nm.
        cutoff
            If given, only sources with r < cutoff count.
        """
        return _create("custom", expression, cutoff)

    @staticmethod
    def formula(text: str, cutoff: Length | None = None) -> "Measure":
        """Any function of sums over an atom's neighbors, and of theirs.

        Parameters
        ----------
        text
            An OpenMM expression for one particle's value, in which ``sum(...)`` adds over its sources. Within a sum,
            ``r``, ``dx``, ``dy`` and ``dz`` lead to the source, and NAME1 and NAME2 are the particle's and the source's
            values of a parameter or a definition. Outside there are NAME, ``x``, ``y``, ``z`` and ``periodicdistance``.
        cutoff
            If given, only sources with r < cutoff count, at every periodic image.
        """
        return _create("formula", text, cutoff)

    @staticmethod
    def steinhardt(l: int, switch: str, kind: str = "own") -> "Measure":  # noqa: E741
        """The `formula` of Steinhardt's bond order Q_l. Its ``parameters["text"]`` shows it.

        Parameters
        ----------
        l
            The degree of the spherical harmonics, from 1 to 20.
        switch
            What weighs a neighbor, as `switch` takes it, such as ``"CUBIC D_0=0.3 D_MAX=0.35"``.
        kind
            "own"; "averaged" over the particle and its neighbors; or "local", the mean correlation with theirs.
        """
        if not isinstance(switch, str) or not isinstance(kind, str):
            raise InputError(f"switch and kind must be strings, got {switch!r} and {kind!r}")
        return Measure(swig.Measure.steinhardt(as_integer("l", l), switch, kind))

    @staticmethod
    def environmentSimilarity(
        templates: Lengths | Sequence[Lengths], sigma: Length, cutoff: Length | None = None
    ) -> "Measure":
        """The `formula` of the overlap between a particle's neighbors and a template, which is near 1 if they match.

        Parameters
        ----------
        templates : array of shape (n, 3), or a list of such
            The vectors from an atom to its neighbors in a crystal. Of several, a smooth maximum is taken.
        sigma
            The width of each neighbor.
        cutoff
            By default the longest vector plus 3 sigma.
        """
        parts = templates if isinstance(templates, list | tuple) else [templates]
        arrays = [as_lengths("templates", part) for part in parts]
        if arrays and all(array.shape == (3,) for array in arrays):
            arrays = [np.array(arrays)]
        arrays = list(arrays[0]) if len(arrays) == 1 and arrays[0].ndim == 3 else arrays
        for array in (array for array in arrays if array.shape[1:] != (3,)):
            raise InputError(f"each of templates must have shape (n, 3), got shape {array.shape}")
        reach = None if cutoff is None else as_length("cutoff", cutoff)
        return Measure(swig.Measure.fromTemplates(arrays, as_length("sigma", sigma), reach))

    @property
    def name(self) -> str:
        """The name of the static method that makes this measure."""
        return self._native.getName()

    @property
    def parameters(self) -> dict[str, Any]:
        """That method's arguments, as plain numbers and text."""
        numbers = self._native.listParameters()
        values: dict[str, Any] = {}
        for name, kind, *_ in MEASURE_TYPES[self.name].parameters:
            if kind == "text":
                values[name] = self._native.getExpression()
            elif name in numbers:
                values[name] = {"integer": int, "flag": bool}.get(kind, float)(numbers[name])
        return values

    @property
    def unit(self) -> str:
        """The unit of the values, as text. Weights multiply it by their own."""
        return MEASURE_TYPES[self.name].unit

    def getRange(self, radius: Length = 0.0) -> float:
        """The distance in nm from which a source of this radius contributes nothing; inf if there is none."""
        return self._native.getRange(as_length("radius", radius))

    def __repr__(self) -> str:
        return f"Measure.{self.name}({', '.join(f'{name}={value!r}' for name, value in self.parameters.items())})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Measure) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr(Measure, self.name), tuple(self.parameters.values())


_DEFAULT = Measure(swig.Measure.fromArguments(next(iter(MEASURE_TYPES)), {}, ""))


def native_measure(measure: Measure | None) -> swig.Measure:
    """The C++ object of a measure, by default of the distance product."""
    if measure is None:
        return _DEFAULT._native
    if not isinstance(measure, Measure):
        raise InputError(f"measure must be a Measure, such as Measure.distanceProduct(), got {measure!r}")
    return measure._native


def plain_parameters(parameters: Parameters | None) -> dict[str, Any]:
    """Each as a float, an array in OpenMM's units, or a tabulated function."""
    if not isinstance(parameters, Mapping | None) or not all(isinstance(name, str) for name in parameters or {}):
        raise InputError(f"parameters must be a dict of names and their values, got {parameters!r}")
    plain = dict(parameters or {})
    for name, value in plain.items():
        if not isinstance(value, openmm.TabulatedFunction):
            is_single = not isinstance(value, list | tuple) and np.ndim(as_md_units(value)) == 0
            values = as_atom_values(f"the parameter '{name}'", [value] if is_single else value)
            plain[name] = float(values[0]) if is_single else values
    return plain


def native_parameters(parameters: Parameters | None) -> dict[str, Any]:
    """The entry of a Selection that the bindings take. It points to the caller's tabulated functions."""
    if parameters is None:
        return {}
    plain = plain_parameters(parameters)
    functions = {name: value for name, value in plain.items() if isinstance(value, openmm.TabulatedFunction)}
    return {"parameters": plain | {name: swig.pointToFunction(value) for name, value in functions.items()}}
