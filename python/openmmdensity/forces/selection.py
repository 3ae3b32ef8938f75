"""What DensityForce and NeighborListForce share: a selection of atoms, and the life of a C++ Force."""

import copy
from typing import Any, Generic, Literal, Self, TypeVar, overload

import numpy as np
import openmm
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._binary import swig
from ..core.device import DeviceArray, take
from ..core.inputs import Indices, InputError, Length, as_fingerprint_format, as_indices, as_range

Native = TypeVar("Native", bound=swig.SelectionForce)


class SelectionForce(openmm.Force, Generic[Native]):  # type: ignore[misc]
    """The base of both Forces. Changes reach an existing Context through ``updateParametersInContext``."""

    _native_type: type[Native]

    def _hold(self, native: Native, periodic: bool | None = None) -> None:
        self._held = native
        self._lifetime = native.watch()
        if periodic is not None:
            native.setUsesPeriodicBoundaryConditions(bool(periodic))

    @property
    def _native(self) -> Native:
        if self._lifetime.hasEnded():
            raise openmm.OpenMMException(
                f"this {type(self).__name__} was deleted with the System that owned it; keep a reference to the System"
            )
        return self._held

    @property
    def this(self) -> object:
        """The pointer that OpenMM's functions look for."""
        return self._native.this

    @classmethod
    def isinstance(cls, force: openmm.Force) -> bool:
        """Whether a Force, such as one from ``System.getForce``, is of this class."""
        return isinstance(force, openmm.Force) and cls._native_type.downcast(force) is not None

    @classmethod
    def cast(cls, force: openmm.Force) -> Self:
        """The same Force as an object of this class.

        Parameters
        ----------
        force : openmm.Force
            Such as one from ``System.getForce``. If it owned the C++ object, the result takes that over.

        Raises
        ------
        InputError
            If the Force is of another class.
        """
        if isinstance(force, cls):
            return force
        typed = cls.__new__(cls)
        typed._take_over(force)
        return typed

    def _take_over(self, force: openmm.Force) -> None:
        native = self._native_type.downcast(force) if isinstance(force, openmm.Force) else None
        if native is None:
            raise InputError(f"cannot cast a {type(force).__name__} that is no {type(self).__name__}")
        if force.thisown:
            force.thisown, native.thisown = False, True
            force._owner = native
        self._owner = getattr(force, "_owner", None)
        self._hold(native)

    def _as_in(self, context: openmm.Context) -> Self:
        """A copy with the settings and the periodicity that the Context works with, whatever has been set since."""
        return self.cast(swig.copyInContext(self._native, context))

    def _is_periodic_in(self, context: openmm.Context) -> bool:
        """The periodicity that an update would give the Context: the chosen one, or else its System's."""
        return self._native.isPeriodicIn(context.getSystem())

    def __getstate__(self) -> tuple[str, dict[str, Any]]:
        extras = {name: value for name, value in vars(self).items() if name not in ("_held", "_lifetime", "_owner")}
        return openmm.XmlSerializer.serialize(self), extras

    def __setstate__(self, state: tuple[str, dict[str, Any]]) -> None:
        self._take_over(openmm.XmlSerializer.deserialize(state[0]))
        self.__dict__.update(state[1])

    def __copy__(self) -> Self:
        duplicate = type(self).__new__(type(self))
        duplicate.__setstate__(copy.deepcopy(self.__getstate__()))
        return duplicate

    def __repr__(self) -> str:
        return f"<{type(self).__name__}{' (deleted)' if self._lifetime.hasEnded() else ''}>"

    def getParticles(self) -> Indices | None:
        """The atoms that get a value or a row, or None for all."""
        return self._native.readSelection().get("particles")

    def setParticles(self, indices: ArrayLike | None) -> None:
        """Sets the atoms that get a value or a row.

        Parameters
        ----------
        indices : array_like of int, or None
            Indices in the System, in the order of the results. None means all, and an empty list none.

        Raises
        ------
        openmm.OpenMMException
            If an index is negative or repeated. One that is too large is refused by the Context.
        """
        self._native.setParticles(as_indices("particles", indices))

    def getSources(self) -> Indices | None:
        """The atoms that contribute or are listed, or None for the particles."""
        return self._native.readSelection().get("sources")

    def setSources(self, indices: ArrayLike | None) -> None:
        """Sets the atoms that contribute to a value or appear in a list.

        Parameters
        ----------
        indices : array_like of int, or None
            Indices in the System. None means the particles.

        Raises
        ------
        openmm.OpenMMException
            If an index is negative or repeated. One that is too large is refused by the Context.
        """
        self._native.setSources(as_indices("sources", indices))

    def getGroups(self) -> Indices | None:
        """The group of every particle of the System, or None."""
        return self._native.readSelection().get("groups")

    def setGroups(self, ids: ArrayLike | None) -> None:
        """Leaves out the pairs whose atoms are in one group.

        Parameters
        ----------
        ids : array_like of int, shape (N,), or None
            An integer for every particle of the System, such as its residue.
        """
        self._native.setGroups(as_indices("groups", ids))

    def setUsesPeriodicBoundaryConditions(self, periodic: bool) -> None:
        """Sets whether distances wrap around the Context's box, whatever the System does."""
        self._native.setUsesPeriodicBoundaryConditions(bool(periodic))

    def updateParametersInContext(self, context: openmm.Context) -> None:
        """Copies the Force's settings to a Context.

        Parameters
        ----------
        context : openmm.Context
            One whose System has this Force, be it inside a CustomCVForce.

        Raises
        ------
        openmm.OpenMMException
            If the settings do not fit the System, the energy function or the names of its parameters have changed, or
            the Force lies inside an ATMForce. The Context is then unchanged.
        """
        self._native.updateParametersInContext(context)

    @overload
    def getDistances(
        self,
        context: openmm.Context,
        start: int = ...,
        count: int | None = ...,
        *,
        dtype: DTypeLike = ...,
        device: Literal[False] = False,
    ) -> NDArray[np.floating]: ...
    @overload
    def getDistances(
        self,
        context: openmm.Context,
        start: int = ...,
        count: int | None = ...,
        *,
        dtype: DTypeLike = ...,
        device: Literal[True],
    ) -> DeviceArray: ...
    @overload
    def getDistances(
        self,
        context: openmm.Context,
        start: int = ...,
        count: int | None = ...,
        *,
        dtype: DTypeLike = ...,
        device: bool,
    ) -> NDArray[np.floating] | DeviceArray: ...
    def getDistances(
        self,
        context: openmm.Context,
        start: int = 0,
        count: int | None = None,
        *,
        dtype: DTypeLike = np.float64,
        device: bool = False,
    ) -> NDArray[np.floating] | DeviceArray:
        """The distances between the particles, in the order of SciPy's ``pdist``.

        Parameters
        ----------
        context : openmm.Context
            One whose System has this Force, be it inside a CustomCVForce or an ATMForce.
        start, count : int
            The part of that order to compute. By default all of it.
        dtype : float64 or float32
            Of the result.
        device : bool
            On CUDA, leaves the result on the GPU.

        Returns
        -------
        numpy.ndarray or DeviceArray
            Shape (count,), in nm.

        Raises
        ------
        openmm.OpenMMException
            If the range is out of bounds or does not fit in memory, or a position is not finite.
        """
        values: NDArray[np.floating] | DeviceArray = take(
            self._native.getDistances(context, as_range(start, count, dtype), bool(device)), "distances"
        )
        return values

    def getFingerprint(
        self, context: openmm.Context, length: int = 1024, resolution: Length = 0.05
    ) -> NDArray[np.uint8]:
        """The fingerprint of the particles' conformation, as ``Analyzer.fingerprints`` makes it.

        Parameters
        ----------
        context : openmm.Context
            One whose System has this Force, be it inside a CustomCVForce or an ATMForce.
        length : int
            The number of bytes, each of which is the distance of one pair.
        resolution : float
            The step of those distances, in nm.

        Returns
        -------
        numpy.ndarray
            uint8, shape (length,).

        Raises
        ------
        openmm.OpenMMException
            If a distance exceeds 255 steps, or a position is not finite.
        """
        return np.asarray(
            self._native.getFingerprint(context, as_fingerprint_format(length, resolution))["fingerprints"]
        )
