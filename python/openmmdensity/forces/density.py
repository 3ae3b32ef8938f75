"""The Force that measures a density, and can bias it."""

import copy
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, overload

import numpy as np
import openmm
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._binary import swig
from ..core.device import DeviceArray, take
from ..core.grid import Grid, native_grid
from ..core.inputs import (
    Floats,
    InputError,
    Lengths,
    as_atom_values,
    as_integer,
    as_md_units,
    as_points,
    as_radii,
    as_weights,
)
from ..core.measure import Measure, native_measure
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
    """Measures how crowded each particle is in a running simulation.

    Without an energy function it is an observer: it adds no energy, and does no work on steps that nobody asks about.
    With one it is a bias. Setters reach an existing Context through ``updateParametersInContext``.

    Parameters
    ----------
    measure : Measure, optional
        What is added up for each particle, by default the distance product.
    periodic : bool, optional
        Whether distances wrap around the Context's box. By default they do if the System is periodic, except for the
        distance product, distance sum and inverse square, which see whole molecules and no images.
    """

    _native_type = swig.DensityForce

    def __init__(self, measure: Measure | None = None, periodic: bool | None = None) -> None:
        self._hold(swig.DensityForce(native_measure(measure)), periodic)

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
        """Gives the atoms a size, for the measures that need one.

        Parameters
        ----------
        radii : array_like, shape (N,), or None
            In nm, for every particle of the System. They must be finite and not negative.
        """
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

    @overload
    def getValues(self, context: openmm.Context, *, device: Literal[False] = False) -> Floats: ...
    @overload
    def getValues(self, context: openmm.Context, *, device: Literal[True]) -> DeviceArray: ...
    @overload
    def getValues(self, context: openmm.Context, *, device: bool) -> Floats | DeviceArray: ...
    def getValues(self, context: openmm.Context, *, device: bool = False) -> Floats | DeviceArray:
        """The value of each particle at the Context's current positions.

        Parameters
        ----------
        context : openmm.Context
            One whose System has this Force, be it inside a CustomCVForce or an ATMForce.
        device : bool
            On CUDA, leaves the result on the GPU.

        Returns
        -------
        numpy.ndarray or DeviceArray
            float64, shape (P,), in the order of the particles and the unit of the measure.

        Raises
        ------
        openmm.OpenMMException
            If the Context lacks this Force or has no positions, or a position is not finite.
        """
        values: Floats | DeviceArray = take(self._native.getValues(context, bool(device)), "values")
        return values

    def startValues(self, context: openmm.Context) -> Callable[[], Floats]:
        """Begins ``getValues`` without waiting. On CUDA the work runs beside later steps.

        Parameters
        ----------
        context : openmm.Context
            One whose System has this Force, be it inside a CustomCVForce or an ATMForce.

        Returns
        -------
        callable
            Waits for the values, and returns them or raises their error. Any thread may call it, even after the Context
            is deleted.
        """
        started = self._native.beginValues(context)
        return lambda: np.asarray(started.collect()["values"])

    @overload
    def getValuesAt(self, context: openmm.Context, points: Lengths, *, device: Literal[False] = False) -> Floats: ...
    @overload
    def getValuesAt(self, context: openmm.Context, points: Lengths, *, device: Literal[True]) -> DeviceArray: ...
    @overload
    def getValuesAt(self, context: openmm.Context, points: Lengths, *, device: bool) -> Floats | DeviceArray: ...
    def getValuesAt(self, context: openmm.Context, points: Lengths, *, device: bool = False) -> Floats | DeviceArray:
        """The same measure at arbitrary points. Every source contributes to each.

        Parameters
        ----------
        context : openmm.Context
            One whose System has this Force, be it inside a CustomCVForce or an ATMForce.
        points : array_like, shape (Q, 3)
            In nm.
        device : bool
            On CUDA, leaves the result on the GPU.

        Returns
        -------
        numpy.ndarray or DeviceArray
            float64, shape (Q,).

        Raises
        ------
        openmm.OpenMMException
            If the Context lacks this Force or has no positions, or a position is not finite.
        """
        values: Floats | DeviceArray = take(
            self._native.getValuesAt(context, as_points(points), bool(device)), "values"
        )
        return values

    @overload
    def getValuesOnGrid(
        self,
        context: openmm.Context,
        grid: Grid,
        *,
        dtype: DTypeLike = ...,
        scale: float = ...,
        offset: float = ...,
        device: Literal[False] = False,
    ) -> NDArray[np.floating]: ...
    @overload
    def getValuesOnGrid(
        self,
        context: openmm.Context,
        grid: Grid,
        *,
        dtype: DTypeLike = ...,
        scale: float = ...,
        offset: float = ...,
        device: Literal[True],
    ) -> DeviceArray: ...
    @overload
    def getValuesOnGrid(
        self,
        context: openmm.Context,
        grid: Grid,
        *,
        dtype: DTypeLike = ...,
        scale: float = ...,
        offset: float = ...,
        device: bool,
    ) -> NDArray[np.floating] | DeviceArray: ...
    def getValuesOnGrid(
        self,
        context: openmm.Context,
        grid: Grid,
        *,
        dtype: DTypeLike = np.float64,
        scale: float = 1,
        offset: float = 0,
        device: bool = False,
    ) -> NDArray[np.floating] | DeviceArray:
        """A map: ``offset + scale * value`` at every point of a grid. Every source contributes to each point.

        Parameters
        ----------
        context : openmm.Context
            One whose System has this Force, be it inside a CustomCVForce or an ATMForce.
        grid : Grid
            Where the measure is taken.
        dtype : float64 or float32
            Of the result.
        scale, offset : float
            Turn each value into what the map holds, such as a dielectric constant.
        device : bool
            On CUDA, leaves the result on the GPU.

        Returns
        -------
        numpy.ndarray or DeviceArray
            Of the grid's shape.

        Raises
        ------
        openmm.OpenMMException
            If the Context lacks this Force or has no positions, or a position is not finite.
        """
        values: NDArray[np.floating] | DeviceArray = take(
            self._native.getValuesOnGrid(context, native_grid(grid, dtype, scale, offset), bool(device)), "values"
        )
        return values

    def getAveragingInterval(self) -> int:
        """The steps between samples, or 0 if there are none."""
        return self._native.readAveraging()[0]

    def setAveragingInterval(self, steps: int) -> None:
        """Turns running averages on or off.

        Parameters
        ----------
        steps : int
            A sample is taken whenever a step brings the step count to a multiple of this. 0 takes none.
        """
        self._native.setAveragingInterval(as_integer("the averaging interval", steps))

    def getMovingAverageWeights(self) -> tuple[float, float]:
        """The moving average's alpha and beta, by default 0.1 and 0.9."""
        return self._native.readAveraging()[1:]

    def setMovingAverageWeights(self, alpha: float, beta: float | None = None) -> None:
        """Sets how a sample x turns the moving average y into ``alpha * x + beta * y``.

        Parameters
        ----------
        alpha : float
            Positive.
        beta : float, optional
            From 0 to 1, by default ``1 - alpha``.
        """
        self._native.setMovingAverageWeights(float(alpha), float(1 - alpha if beta is None else beta))

    def getAverages(self, context: openmm.Context) -> Averages:
        """The averages of all samples so far, that of the step just taken included. A checkpoint keeps them.

        Parameters
        ----------
        context : openmm.Context
            One whose System has this Force, be it inside a CustomCVForce or an ATMForce.

        Returns
        -------
        Averages
            Arrays of shape (P,), and the number of samples.

        Raises
        ------
        openmm.OpenMMException
            If averaging is off in this Context, or a sample had a position that was not finite.
        """
        arrays = self._native.readAverages(context)
        return Averages(arrays["mean"], arrays["variance"], int(arrays["count"][0]), arrays["movingAverage"])

    def resetAverages(self, context: openmm.Context) -> None:
        """Forgets all samples."""
        self._native.resetAverages(context)

    def getEnergyFunction(self) -> str:
        """The expression F, or an empty string for an observer."""
        return self._native.getEnergyFunction()

    def getTotalFunction(self) -> str:
        """The expression G, or an empty string if the energy is the sum of F itself."""
        return self._native.getTotalFunction()

    def setEnergyFunction(self, expression: str, total: str | None = None) -> None:
        """Makes this a bias, whose energy is the sum of F(rho) over the particles, or a function G of that sum.

        Parameters
        ----------
        expression : str
            F in kJ/mol: an OpenMM expression in ``rho`` and the parameters. It is checked when a Context is made. An
            empty string makes the Force an observer again.
        total : str, optional
            G in kJ/mol: an expression in ``total``, the sum of F, and in the global parameters and tabulated functions.
        """
        self._native.setEnergyFunction(expression, "" if total is None else total)

    def addGlobalParameter(self, name: str, defaultValue: float) -> int:
        """Adds a parameter that ``Context.setParameter`` can change.

        Parameters
        ----------
        name : str
            Its name in the energy function and in a formula.
        defaultValue : float
            The value that new Contexts start with. A Quantity is taken in OpenMM's units.

        Returns
        -------
        int
            The parameter's index.

        Raises
        ------
        openmm.OpenMMException
            If the name is in use, or a value is not finite.
        """
        return self._native.addGlobalParameter(name, float(as_md_units(defaultValue)))

    def getGlobalParameters(self) -> dict[str, float]:
        """The default value of each global parameter, in the order of their indices."""
        return {name: float(value[0]) for name, value in self._native.readGlobalParameters().items()}

    def setGlobalParameterDefaultValue(self, index: int, defaultValue: float) -> None:
        """Sets the value that new Contexts start with.

        Parameters
        ----------
        index : int
            As ``addGlobalParameter`` returned it.
        defaultValue : float
            A Quantity is taken in OpenMM's units.
        """
        self._native.setGlobalParameterDefaultValue(as_integer("index", index), float(as_md_units(defaultValue)))

    def addPerParticleParameter(self, name: str, values: ArrayLike) -> int:
        """Adds a parameter that has a value for each atom.

        Parameters
        ----------
        name : str
            Its name in the energy function and in a formula.
        values : array_like, shape (N,)
            For every particle of the System, selected or not. Quantities are taken in OpenMM's units.

        Returns
        -------
        int
            The parameter's index.

        Raises
        ------
        openmm.OpenMMException
            If the name is in use, or a value is not finite.
        """
        return self._native.addPerParticleParameter(name, as_atom_values(name, values))

    def getPerParticleParameters(self) -> dict[str, Floats]:
        """The values of each per-particle parameter, in the order of their indices."""
        return self._native.readPerParticleParameters()

    def setPerParticleParameterValues(self, index: int, values: ArrayLike) -> None:
        """Replaces the values of a per-particle parameter.

        Parameters
        ----------
        index : int
            As ``addPerParticleParameter`` returned it.
        values : array_like, shape (N,)
            For every particle of the System.
        """
        self._native.setPerParticleParameterValues(as_integer("index", index), as_atom_values("values", values))

    def addTabulatedFunction(self, name: str, function: openmm.TabulatedFunction) -> int:
        """Adds a function that a formula and the energy function may call, and returns its index.

        Parameters
        ----------
        name : str
            Its name in them.
        function : openmm.TabulatedFunction
            Continuous or discrete, of up to three arguments. Changes to it reach a Context through
            ``updateParametersInContext``. One that belongs to another Force is copied.

        Raises
        ------
        openmm.OpenMMException
            If the name is in use.
        """
        if not isinstance(function, openmm.TabulatedFunction):
            raise InputError(f"function must be one of OpenMM's tabulated functions, got {function!r}")
        owned = function if function.thisown else copy.deepcopy(function)
        return self._native.shareTabulatedFunction(name, owned, owned)

    def getTabulatedFunction(self, index: int) -> openmm.TabulatedFunction:
        """The function that `addTabulatedFunction` gave this index. It lasts as long as the Force."""
        function = self._native.getTabulatedFunction(as_integer("index", index))
        function._force = self
        return function

    def _list_formula_parameters(self) -> dict[str, Any]:
        """What its measure uses, as an Analyzer takes it. The global parameters have their default values."""
        functions = {name: self.getTabulatedFunction(k) for k, name in enumerate(self._native.listTabulatedFunctions())}
        everything = self.getGlobalParameters() | self.getPerParticleParameters() | functions
        return {name: value for name, value in everything.items() if self._native.measureUses(name)}

    def addEnergyParameterDerivative(self, name: str) -> None:
        """Asks for the energy's derivative, which ``getState(parameterDerivatives=True)`` then has.

        Parameters
        ----------
        name : str
            A global parameter of this Force.
        """
        self._native.addEnergyParameterDerivative(name)

    def getEnergyParameterDerivatives(self) -> list[str]:
        """The global parameters whose derivatives were asked for."""
        return self._native.listDerivatives()
