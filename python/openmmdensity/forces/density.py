"""The Force that measures a density, and can bias it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import openmm
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._binary import swig
from .._inputs import (
    Floats,
    Lengths,
    as_atom_values,
    as_integer,
    as_md_units,
    as_points,
    as_radii,
    as_weights,
)
from ..device import take
from ..grid import Grid, native_grid
from ..measure import Measure, native_measure
from .selection import SelectionForce


class Averages(NamedTuple):
    """Running averages, with one number for each particle. The arrays are NaN while the count is 0."""

    mean: Floats
    #: The mean squared deviation, as ``numpy.var`` gives it.
    variance: Floats
    #: The number of samples.
    count: int  # type: ignore[assignment]
    #: The exponential moving average.
    movingAverage: Floats


class DensityForce(SelectionForce[swig.DensityForce]):
    """Measures how crowded each particle is, by default with the distance product and without periodicity.

    Without an energy function it is an observer: it adds no energy, and does no work on steps that nobody asks about.
    With ``device=True``, on CUDA, a query returns a DeviceArray.
    """

    _native_type = swig.DensityForce

    def __init__(self, measure: Measure | None = None, periodic: bool = False) -> None:
        self._hold(swig.DensityForce(native_measure(measure), bool(periodic)))

    def getMeasure(self) -> Measure:
        """What the Force adds up."""
        return Measure(self._native.getMeasure())

    def setMeasure(self, measure: Measure) -> None:
        """Sets what the Force adds up."""
        self._native.setMeasure(native_measure(measure))

    def getRadii(self) -> Floats | None:
        """The radius in nm of every particle of the System, or None."""
        return self._native.readSelection().get("radii")

    def setRadii(self, radii: Lengths | None) -> None:
        """Sets a radius for every particle of the System. Measures whose sources have a size need them."""
        self._native.setRadii(as_radii(radii))

    def getWeights(self) -> Floats | None:
        """The weight of every particle of the System, or None."""
        return self._native.readSelection().get("weights")

    def setWeights(self, weights: ArrayLike | None) -> None:
        """Multiplies the term of each source by its weight. Only measures that are sums take weights.

        Parameters
        ----------
        weights
            A finite number for every particle of the System, or None for no weights. Quantities, such as masses or
            charges, are taken in OpenMM's units.
        """
        self._native.setWeights(as_weights(weights))

    def getValues(self, context: openmm.Context, *, device: bool = False) -> Any:
        """The float64 value of each particle at the Context's current positions."""
        return take(self._native.getValues(context, bool(device)), "values")

    def startValues(self, context: openmm.Context) -> Callable[[], Floats]:
        """Begins ``getValues``, and returns a function that waits for the result or raises its error.

        On CUDA the work runs beside later steps. Any thread may call the function, even after the Context is deleted.
        """
        started = self._native.beginValues(context)
        return lambda: np.asarray(started.collect()["values"])

    def getValuesAt(self, context: openmm.Context, points: Lengths, *, device: bool = False) -> Any:
        """The same measure at arbitrary points, shape (Q, 3). Every source contributes to each."""
        return take(self._native.getValuesAt(context, as_points(points), bool(device)), "values")

    def getValuesOnGrid(
        self, context: openmm.Context, grid: Grid, *, dtype: DTypeLike = np.float64, scale: float = 1, offset: float = 0
    ) -> NDArray[Any]:
        """``offset + scale * value`` at every point of a grid."""
        return np.asarray(self._native.getValuesOnGrid(context, native_grid(grid, dtype, scale, offset))["values"])

    def getAveragingInterval(self) -> int:
        """The steps between samples, or 0 if there are none."""
        return self._native.readAveraging()[0]

    def setAveragingInterval(self, steps: int) -> None:
        """Samples the values whenever a step brings the step count to a multiple of this. 0 turns averaging off."""
        self._native.setAveragingInterval(as_integer("the averaging interval", steps))

    def getMovingAverageWeights(self) -> tuple[float, float]:
        """The moving average's alpha and beta, by default 0.1 and 0.9."""
        return self._native.readAveraging()[1:]

    def setMovingAverageWeights(self, alpha: float, beta: float | None = None) -> None:
        """A sample x turns the moving average y into alpha * x + beta * y. By default beta is 1 - alpha."""
        self._native.setMovingAverageWeights(float(alpha), float(1 - alpha if beta is None else beta))

    def getAverages(self, context: openmm.Context) -> Averages:
        """The averages of all samples so far, that of the step just taken included."""
        arrays = self._native.readAverages(context)
        return Averages(arrays["mean"], arrays["variance"], int(arrays["count"][0]), arrays["movingAverage"])

    def resetAverages(self, context: openmm.Context) -> None:
        """Forgets all samples."""
        self._native.resetAverages(context)

    def getEnergyFunction(self) -> str:
        """The expression F, or an empty string for an observer."""
        return self._native.getEnergyFunction()

    def setEnergyFunction(self, expression: str) -> None:
        """Makes this a bias with energy sum(F(rho)) in kJ/mol. F is an OpenMM expression in rho and the parameters."""
        self._native.setEnergyFunction(expression)

    def addGlobalParameter(self, name: str, defaultValue: float) -> int:
        """Adds a parameter that ``Context.setParameter`` can change, and returns its index."""
        return self._native.addGlobalParameter(name, float(as_md_units(defaultValue)))

    def getGlobalParameters(self) -> dict[str, float]:
        """The default value of each global parameter, in the order of their indices."""
        return {name: float(value[0]) for name, value in self._native.readGlobalParameters().items()}

    def setGlobalParameterDefaultValue(self, index: int, defaultValue: float) -> None:
        """Sets the value that new Contexts start with."""
        self._native.setGlobalParameterDefaultValue(as_integer("index", index), float(as_md_units(defaultValue)))

    def addPerParticleParameter(self, name: str, values: ArrayLike) -> int:
        """Adds a parameter with a value for every particle of the System, and returns its index."""
        return self._native.addPerParticleParameter(name, as_atom_values(name, values))

    def getPerParticleParameters(self) -> dict[str, Floats]:
        """The values of each per-particle parameter, in the order of their indices."""
        return self._native.readPerParticleParameters()

    def setPerParticleParameterValues(self, index: int, values: ArrayLike) -> None:
        """Replaces the values of a per-particle parameter."""
        self._native.setPerParticleParameterValues(as_integer("index", index), as_atom_values("values", values))

    def addEnergyParameterDerivative(self, name: str) -> None:
        """Asks for the derivative of the energy with respect to a global parameter."""
        self._native.addEnergyParameterDerivative(name)

    def getEnergyParameterDerivatives(self) -> list[str]:
        """The global parameters whose derivatives were asked for."""
        return self._native.listDerivatives()
