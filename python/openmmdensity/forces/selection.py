"""What DensityForce and NeighborListForce share: a selection of atoms, and the life of a C++ Force."""

import copy
from typing import Any, Generic, Self, TypeVar

import numpy as np
import openmm
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .._binary import swig
from .._inputs import Indices, InputError, Length, as_fingerprint_format, as_indices, as_range
from ..device import take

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
        """The same Force as an object of this class. If ``force`` owned the C++ object, the result takes it over."""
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
        """A copy with the settings that the Context works with, whatever has been set since its last update."""
        return self.cast(swig.copyInContext(self._native, context))  # type: ignore[attr-defined]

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
        """Sets the atoms that get a value or a row, in this order. None means all, and an empty list none."""
        self._native.setParticles(as_indices("particles", indices))

    def getSources(self) -> Indices | None:
        """The atoms that contribute or are listed, or None for the particles."""
        return self._native.readSelection().get("sources")

    def setSources(self, indices: ArrayLike | None) -> None:
        """Sets the atoms that contribute or are listed. None means the particles."""
        self._native.setSources(as_indices("sources", indices))

    def getGroups(self) -> Indices | None:
        """The group of every particle of the System, or None."""
        return self._native.readSelection().get("groups")

    def setGroups(self, ids: ArrayLike | None) -> None:
        """Sets an integer for every particle of the System, such as its residue. Pairs in one group are left out."""
        self._native.setGroups(as_indices("groups", ids))

    def setUsesPeriodicBoundaryConditions(self, periodic: bool) -> None:
        """Sets whether distances wrap around the Context's box."""
        self._native.setUsesPeriodicBoundaryConditions(bool(periodic))

    def updateParametersInContext(self, context: openmm.Context) -> None:
        """Copies the settings to a Context. It cannot change an energy function or add parameters to one."""
        self._native.updateParametersInContext(context)

    def getDistances(
        self,
        context: openmm.Context,
        start: int = 0,
        count: int | None = None,
        *,
        dtype: DTypeLike = np.float64,
        device: bool = False,
    ) -> Any:
        """A range of the distances between the particles, in nm and in the order of SciPy's ``pdist``."""
        return take(self._native.getDistances(context, as_range(start, count, dtype), bool(device)), "distances")

    def getFingerprint(
        self, context: openmm.Context, length: int = 1024, resolution: Length = 0.05
    ) -> NDArray[np.uint8]:
        """The fingerprint of the particles' conformation, as ``Analyzer.fingerprints`` makes it."""
        return np.asarray(
            self._native.getFingerprint(context, as_fingerprint_format(length, resolution))["fingerprints"]
        )
