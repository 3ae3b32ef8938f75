"""What a density adds up."""

from typing import Any

from ._binary import swig
from ._inputs import InputError, Length, as_integer, as_length

_UNITS = {"distanceSum": "nm", "inverseSquare": "1/nm^2", "custom": "that of the expression, with r in nm"}


def _as_cutoff(cutoff: Length | None) -> float | None:
    return None if cutoff is None else as_length("cutoff", cutoff)


class Measure:
    """What a density adds up over the sources of a particle. Make one with a static method. Lengths are in nm."""

    def __init__(self, native: swig.Measure) -> None:
        self._native = native

    @staticmethod
    def distanceProduct(lengthUnit: Length = 1.0) -> "Measure":
        """The natural logarithm of the product of r / lengthUnit. A coincident source gives -inf."""
        return Measure(swig.Measure.distanceProduct(as_length("lengthUnit", lengthUnit)))

    @staticmethod
    def distanceSum() -> "Measure":
        """The sum of r."""
        return Measure(swig.Measure.distanceSum())

    @staticmethod
    def inverseSquare() -> "Measure":
        """The sum of 1 / r^2, the weighted contact number."""
        return Measure(swig.Measure.inverseSquare())

    @staticmethod
    def coordination(r0: Length, n: int = 6, m: int = 12, d0: Length = 0.0, cutoff: Length | None = None) -> "Measure":
        """PLUMED's COORDINATION: (1 - x^n) / (1 - x^m) with x = (r - d0) / r0, stretched to reach 0 at the cutoff.

        The cutoff is by default d0 + r0 * 10^(5 / (m - n)). It needs 0 < n < m <= 64.
        """
        powers = as_integer("n", n), as_integer("m", m)
        return Measure(swig.Measure.coordination(as_length("r0", r0), *powers, as_length("d0", d0), _as_cutoff(cutoff)))

    @staticmethod
    def gaussian(sigma: float = 0.93, exponent: float = 1) -> "Measure":
        """1 - prod(1 - g), with g = exp(-(r^2 / (sigma R)^2)^exponent) and R the source's radius."""
        return Measure(swig.Measure.gaussian(float(sigma), float(exponent)))

    @staticmethod
    def custom(expression: str, cutoff: Length | None = None) -> "Measure":
        """The sum of an OpenMM expression in ``r``, over r < cutoff if there is one."""
        return Measure(swig.Measure.custom(expression, _as_cutoff(cutoff)))

    @property
    def name(self) -> str:
        """The name of the static method that makes this measure."""
        return self._native.getName()

    @property
    def parameters(self) -> dict[str, Any]:
        """That method's arguments, as plain numbers."""
        numbers = self._native.listParameters()
        text = {"expression": self._native.getExpression()} if self.name == "custom" else {}
        return {**text, **{name: int(value) if name in ("n", "m") else value for name, value in numbers.items()}}

    @property
    def unit(self) -> str:
        """The unit of the values, as text."""
        return _UNITS.get(self.name, "dimensionless")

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


_DEFAULT = Measure.distanceProduct()


def native_measure(measure: Measure | None) -> swig.Measure:
    """The C++ object of a measure, by default of the distance product."""
    if measure is None:
        return _DEFAULT._native
    if not isinstance(measure, Measure):
        raise InputError(f"measure must be a Measure, such as Measure.distanceProduct(), got {measure!r}")
    return measure._native
